package highlevel

import (
	"time"

	"github.com/sqstream/sqstream/internal/report"
)

// onErrorPatience is how long work waits for the WithOnError function.
const onErrorPatience = time.Second

// report passes err to the WithOnError function. That may block, or call Close or a
// stream's stop function, which wait for the very work that is reporting. So it runs in
// a goroutine of its own, and is waited for only so long.
func (c *Client[T]) report(err error) {
	returned := make(chan struct{})
	go func() {
		defer close(returned)
		report.To(c.settings.OnError, err)
	}()
	if c.onErrorStuck.Load() {
		return
	}
	select {
	case <-returned:
	case <-time.After(onErrorPatience):
		// Close may report many messages in a row, and has no second for each.
		c.onErrorStuck.Store(c.closing.Err() != nil)
	}
}
