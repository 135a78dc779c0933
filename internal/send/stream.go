package send

import (
	"context"
	"fmt"
	"time"

	"github.com/sourcegraph/conc"

	"github.com/sqstream/sqstream"
)

// readerPatience is how long a result is offered once the stream is over.
const readerPatience = time.Second

// Stream sends what comes from in, and gives the results to out in order. It takes no
// more once ctx or closing ends, and returns after the last result.
func Stream[M any](ctx, closing context.Context, s *Sender, in <-chan M, out chan<- sqstream.Sent, encode func(*M) *Entry) {
	over, end := context.WithCancel(ctx)
	defer end()
	defer context.AfterFunc(closing, end)()

	pending := make(chan *Entry, window)
	var wg conc.WaitGroup
	defer wg.Wait()
	wg.Go(func() { s.answer(over, pending, out) })
	defer close(pending)

	sequence := s.Sequence(ctx, false)
	defer sequence.Flush()
	for over.Err() == nil {
		select {
		case m, ok := <-in:
			if !ok {
				return
			}
			e := encode(&m)
			sequence.Add(e)
			pending <- e
		case <-over.Done():
		}
	}
}

func (s *Sender) answer(over context.Context, pending <-chan *Entry, out chan<- sqstream.Sent) {
	reading := true
	var unread []error
	for e := range pending {
		sent := e.Wait()
		if reading {
			select {
			case out <- sent:
				continue
			case <-over.Done():
			}
			select {
			case out <- sent:
				continue
			case <-time.After(readerPatience):
				reading = false
			}
		}
		if sent.Err != nil {
			unread = append(unread, sent.Err)
		}
	}
	if len(unread) > 0 {
		s.report(fmt.Errorf("sqstream: %d messages of a ProduceStream failed after its reader had left, the first with: %w", len(unread), unread[0]))
	}
}
