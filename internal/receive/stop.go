package receive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sqstream/sqstream/internal/fault"
)

// grace is the time that work gets to notice that its context has ended, and the
// least time that a flush gets.
const grace = time.Second

var (
	errShutdown  = fmt.Errorf("the shutdown timeout has passed: %w", context.Canceled)
	errUnsettled = errors.New("still unsettled when the time allowed after the stop was up, so it was released")
)

// flushDeadline returns until when requests may go on after a stop at stoppedAt.
func (r *Receiver) flushDeadline(stoppedAt time.Time) time.Time {
	return time.Now().Add(max(time.Until(stoppedAt.Add(r.Settings.ShutdownTimeout)), grace))
}

// shutDown is the stop. An abandoned poll lives on in SQS and hides whatever turns
// visible next, so polls stay open, and what they catch is released again, until
// nothing that this session does can make a message visible. That includes a
// delete, which unblocks a FIFO group.
func (s *session) shutDown() {
	s.halt()
	s.await(context.Background(), func() bool { return len(s.jobs) == 0 })
	if s.drained != nil {
		ctx, cancel := context.WithDeadline(s.Context, s.flushDeadline(s.haltedAt))
		s.undelivered = s.drained(ctx)
		cancel()
	}
	s.await(context.Background(), func() bool { return s.left || !s.readerHolds() })

	if s.windDown(true) {
		go s.linger()
	} else {
		s.end()
	}
	close(s.done)
}

func (s *session) end() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended = true
	s.signal()
	s.retire()
}

// halt releases what has not started, and starts the shutdown timeout.
func (s *session) halt() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.halted, s.haltedAt, s.activeAt = true, time.Now(), time.Now()
	var unstarted []*delivery
	for d := range s.live {
		switch d.state {
		case waiting:
			unstarted = append(unstarted, d)
		case taken:
			d.cancel(context.Canceled) // Its worker gives it back.
		}
	}
	// Last first, so that a FIFO group comes back in one piece.
	slices.SortFunc(unstarted, func(a, b *delivery) int { return cmp.Compare(b.serial, a.serial) })
	for _, d := range unstarted {
		d.giveBack()
	}
	s.ready = nil
	s.Keeper.Flush()
	if s.quota == nil {
		s.timer = time.AfterFunc(fault.Ahead(s.Settings.ShutdownTimeout), s.cancelWork)
	}
}

// cancelWork ends the contexts of handed-over messages, at the shutdown timeout.
func (s *session) cancelWork() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cancelAll()
	if !s.retired {
		s.timer = time.AfterFunc(grace, func() { s.giveUp() })
	}
}

func (s *session) cancelAll() {
	for d := range s.live {
		if d.state == handed {
			d.cancel(errShutdown)
		}
	}
	for j := range s.jobs {
		for _, d := range j.deliveries {
			d.cancel(errShutdown) // It may have been acked early, and be gone.
		}
	}
}

// giveUp releases what is still unsettled, and stops waiting for handlers. It
// reports whether there was work that had been promised time.
func (s *session) giveUp() (cutShort bool) {
	s.timeUp()
	s.mu.Lock()
	s.cancelAll()
	for j := range s.jobs {
		if !j.pinned {
			cutShort = true
			s.endJob(j)
		}
	}
	var late []*delivery
	for d := range s.live {
		if d.state == taken || d.state == handed {
			// Messages from Read, and those that a reader left behind, are no fault.
			if d.state == handed && s.quota == nil && !s.left {
				late, cutShort = append(late, d), true
			}
			d.forsake()
			d.giveBack()
		}
	}
	s.signal()
	s.mu.Unlock()
	for _, d := range late {
		s.Counters.Abandoned.Add(1)
		d.report(errUnsettled)
	}
	return cutShort
}

// leave is a stream's stop function.
func (s *session) leave() error {
	s.stop()
	s.dismiss()
	s.mu.Lock()
	s.left = true
	s.signal()
	s.mu.Unlock()
	<-s.done
	s.flush(s.flushDeadline(s.haltedAt)) // Acks made since the stream ended.
	if s.undelivered == nil {
		return s.fatal
	}
	return errors.Join(s.fatal, s.undelivered)
}

// close stops the session for Close, and reports whether Close is to wait for the
// messages that it handed over.
func (s *session) close() (patient bool) {
	s.stop()
	s.dismiss()
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.left && s.quota == nil
}

// retire lets the receiver forget a session that is over and holds nothing.
func (s *session) retire() {
	if len(s.live) > 0 || !s.ended || s.retired {
		return
	}
	if s.timer != nil {
		s.timer.Stop()
	}
	s.retired = true
	s.unregister(s)
}
