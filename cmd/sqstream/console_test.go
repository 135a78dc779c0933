//go:build linux

package main

import (
	"bytes"
	"errors"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sqstream/sqstream/sqstest"
)

// screen passes for a terminal, and keeps what is written to it.
type screen struct {
	bytes.Buffer
	pty *os.File
}

func newScreen(t *testing.T) *screen {
	pty, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0)
	if err != nil {
		t.Skip(err)
	}
	t.Cleanup(func() { _ = pty.Close() })
	return &screen{pty: pty}
}

func (s *screen) Fd() uintptr { return s.pty.Fd() }

// visible returns the text as it stands once carriage returns have had their effect.
func (s *screen) visible() string {
	var lines []string
	for line := range strings.SplitSeq(s.String(), "\n") {
		var shown []rune
		for part := range strings.SplitSeq(line, "\r") {
			over := []rune(part)
			shown = append(over, shown[min(len(over), len(shown)):]...)
		}
		lines = append(lines, strings.TrimSpace(string(shown)))
	}
	return strings.Join(lines, "\n")
}

func TestTheProgressBarOutlastsItsEstimateAndLeavesOnlyNotes(t *testing.T) {
	s := newScreen(t)
	synctest.Test(t, func(t *testing.T) {
		c := &console{w: s}
		var done atomic.Int64
		stop := c.progress("moving", &done, 100)
		time.Sleep(redrawEvery / 2)
		for _, n := range []int64{30, 100, 170} {
			done.Store(n)
			time.Sleep(redrawEvery)
			c.warn(errors.New("slow"))
		}
		time.Sleep(redrawEvery)
		stop()
		wantText(t, s.String(), "moving", "30/100", "170/")
		if got, want := s.visible(), strings.Repeat("warning: slow\n", 3); got != want {
			t.Errorf("the screen shows %q, want %q", got, want)
		}
	})
}

func TestNoProgressBarOverwritesWhatIsTyped(t *testing.T) {
	stderr, keyboard := newScreen(t), newScreen(t)
	keyboard.WriteString("a line\n")
	inWorld(t, func(w *world) {
		w.CreateQueue("q", nil)
		w.stdin, w.stderr = keyboard, stderr
		w.run(0, "send", "q")
		if got := stderr.String(); got != "sent 1 message to q\n" {
			w.Errorf("got %q", got)
		}
	}, sqstest.WithLatency(4*redrawEvery))
}
