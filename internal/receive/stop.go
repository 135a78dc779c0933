package receive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sqstream/sqstream/internal/lease"
)

const (
	// grace is the time that work gets to notice that its context has ended, and the
	// least time that a flush gets.
	grace = time.Second
	// quiet is how long polls stay open after the last sign of life at a stop.
	quiet = 300 * time.Millisecond
)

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

// linger keeps the polls open after the stop has returned to its caller. What a
// stream's reader still holds, or another session that is stopping, can yet be given
// back, or unblock its group.
func (s *session) linger() {
	s.await(context.Background(), func() bool { return s.open == 0 || !s.readerHolds() })
	s.mu.Lock()
	open, until := s.open > 0, s.pollsEnd.Add(grace)
	s.mu.Unlock()
	if open {
		for _, other := range s.othersStopping() {
			other.awaitUntil(until, func() bool { return !other.mayYetRelease() })
		}
	}
	s.mu.Lock()
	s.touch()
	s.mu.Unlock()
	s.windDown(false)
	s.end()
}

// readerHolds reports whether messages that were handed over are still unsettled. Those
// of Read and Peek do not count, since no stop waits for them.
func (s *session) readerHolds() bool { return s.quota == nil && s.count(handed) > 0 }

// mayYetRelease reports whether a stopping session has work that can make a message
// visible.
func (s *session) mayYetRelease() bool {
	return len(s.jobs) > 0 || s.readerHolds() || s.count(settled) > 0
}

// othersStopping returns the other sessions that are stopping and may yet release a
// message. The caller holds no lock.
func (s *session) othersStopping() []*session {
	return slices.DeleteFunc(s.list(), func(other *session) bool {
		other.mu.Lock()
		defer other.mu.Unlock()
		return other == s || other.ctx.Err() == nil || !other.mayYetRelease()
	})
}

func (s *session) end() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended = true
	s.signal()
	s.retire()
}

// windDown sees the polls out, and flushes. If mayLinger and there is reason to, it
// leaves the polls open, and reports that.
func (s *session) windDown(mayLinger bool) (lingering bool) {
	deadline := s.flushDeadline(s.haltedAt)
	open := s.outlastPolls(deadline)
	if mayLinger && open {
		s.mu.Lock()
		lingering = s.readerHolds()
		s.mu.Unlock()
		lingering = lingering || len(s.othersStopping()) > 0
	}
	var pollErr error
	if !lingering {
		s.abandonPolls()
		pollErr = s.polls.Wait()
	}

	s.mu.Lock()
	delay := s.Settings.ReleaseDelay
	if open {
		delay = max(delay, time.Until(s.pollsEnd)+time.Second)
	}
	withheld := s.withheld
	s.withheld = nil
	for _, d := range withheld {
		d.release(delay, lease.Soon)
		deadline = s.flushDeadline(s.haltedAt)
	}
	if !s.finished {
		s.finished, s.err = true, cmp.Or(s.fatal, pollErr)
	}
	s.signal()
	s.mu.Unlock()

	if !s.flush(deadline) {
		s.Report(fmt.Errorf("sqstream: the stop did not wait for all acks and releases on %s: those messages may be delivered again", s.Queue.URL))
	}
	return lingering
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
		s.timer = time.AfterFunc(s.Settings.ShutdownTimeout, s.cancelWork)
	}
}

// giveBack releases a message at a stop. If one of this session's own polls caught
// it, that would spend a receive, so a message that cannot spare one is withheld.
func (d *delivery) giveBack() {
	s := d.session
	d.state = settled
	if limit := s.Queue.Settings().MaxReceiveCount; limit > 0 && d.meta.ReceiveCount+1 >= limit && s.open > 0 {
		d.state = withheld
		s.withheld = append(s.withheld, d)
		return
	}
	d.release(s.Settings.ReleaseDelay, lease.Soon)
}

// touch notes that a message may just have turned visible.
func (s *session) touch() { s.activeAt = time.Now() }

// outlastPolls waits until the polls have ended or been quiet, and reports whether
// any is still open.
func (s *session) outlastPolls(deadline time.Time) (open bool) {
	for {
		inTime := s.flush(deadline)
		s.mu.Lock()
		open = s.open > 0
		until := s.activeAt.Add(quiet + min(s.window.roundTrip, grace/2))
		if s.quota != nil && s.count(handed) > 0 {
			// The polls are short by now, and an abandoned one would hide what Peek, or
			// Close after Read, releases next.
			until = s.pollsEnd.Add(grace)
		}
		s.mu.Unlock()
		if now := time.Now(); !open || !inTime || !now.Before(until) || !now.Before(deadline) || s.Context.Err() != nil {
			return open
		}
		s.awaitUntil(until, func() bool { return s.open == 0 })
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
		return s.err
	}
	return errors.Join(s.err, s.undelivered)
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

func (s *session) count(st state) (n int) {
	for d := range s.live {
		if d.state == st {
			n++
		}
	}
	return n
}

// flush waits until every outcome so far has reached SQS, and reports whether that
// was by the deadline.
func (s *session) flush(deadline time.Time) bool {
	s.Keeper.Flush()
	return s.awaitUntil(deadline, func() bool { return s.count(settled) == 0 })
}

// awaitUntil is await with a deadline. It also gives up when the client does.
func (s *session) awaitUntil(deadline time.Time, cond func() bool) bool {
	ctx, cancel := context.WithDeadline(s.Context, deadline)
	defer cancel()
	return s.await(ctx, cond)
}

// await waits until cond, which runs under the mutex, holds, or until ctx ends.
func (s *session) await(ctx context.Context, cond func() bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for !cond() {
		if ctx.Err() != nil {
			return false
		}
		if s.changed == nil {
			s.changed = make(chan struct{})
		}
		changed := s.changed
		s.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		s.mu.Lock()
	}
	return true
}

func (s *session) signal() {
	if s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
