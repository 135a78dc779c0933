package main

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// redrawEvery is also how long work lasts before it gets a progress bar.
const redrawEvery = 500 * time.Millisecond

// console is standard error: notes, warnings and the progress bar. It is safe for
// concurrent use. Failing to write there stops no work.
type console struct {
	mu  sync.Mutex
	w   io.Writer
	bar *progressbar.ProgressBar // nil unless one is showing
}

// say writes one escaped line.
func (c *console) say(line string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.clearBar()
	_, _ = c.w.Write(escapedLines(line))
}

func (c *console) warn(err error) { c.say("warning: " + describe(err)) }

// progress shows done on a terminal, out of an estimated total that is 0 if
// unknown, until stop is called.
func (c *console) progress(verb string, done *atomic.Int64, total int64) (stop func()) {
	if !isTerminal(c.w) {
		return func() {}
	}
	if total == 0 {
		total = -1 // A spinner.
	}
	bar := progressbar.NewOptions64(total,
		progressbar.OptionSetWriter(c.w), progressbar.OptionSetDescription(verb),
		progressbar.OptionSetWidth(20), progressbar.OptionSetSpinnerChangeInterval(0),
		progressbar.OptionShowCount(), progressbar.OptionShowIts(), progressbar.OptionSetItsString("msg"))
	bar.StartWithoutRender() // Or the rate would count from the first redraw.
	ticker, stopped := time.NewTicker(redrawEvery), make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		for {
			select {
			case <-ticker.C:
				c.draw(bar, done.Load(), total)
			case <-stopped:
				c.mu.Lock()
				defer c.mu.Unlock()
				c.clearBar()
				return
			}
		}
	})
	return func() {
		ticker.Stop()
		close(stopped)
		drawing.Wait()
	}
}

func (c *console) draw(bar *progressbar.ProgressBar, done, total int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if total > 0 && done >= total {
		bar.ChangeMax64(done + 1) // The total was an estimate, and a full bar stops drawing.
	}
	c.bar = bar
	_ = bar.Set64(done)
}

func (c *console) clearBar() {
	if c.bar != nil {
		_ = c.bar.Clear()
		c.bar = nil
	}
}

func isTerminal(w io.Writer) bool {
	f, ok := w.(interface{ Fd() uintptr })
	return ok && term.IsTerminal(int(f.Fd()))
}

// describe returns err's text without the library's name, which is the tool's too.
func describe(err error) string { return strings.ReplaceAll(err.Error(), "sqstream: ", "") }

// count returns "1 line" or "2 lines".
func count(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
