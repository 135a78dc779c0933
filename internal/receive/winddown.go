package receive

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sqstream/sqstream/internal/lease"
)

// quiet is how long polls stay open after the last sign of life at a stop.
const quiet = 300 * time.Millisecond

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
	if !lingering {
		s.abandonPolls()
		_ = s.polls.Wait() // A poll gives its fatal fault to fail as well.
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
	// What a poll caught at the last moment is still on its way back.
	if until := s.activeAt.Add(grace); until.After(deadline) {
		deadline = until
	}
	s.finished = true
	s.signal()
	s.mu.Unlock()

	if !s.flush(deadline) {
		s.Report(fmt.Errorf("sqstream: the stop did not wait for all acks and releases on %s: those messages may be delivered again", s.Queue.URL))
	}
	return lingering
}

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

// touch notes that a message may just have turned visible.
func (s *session) touch() { s.activeAt = time.Now() }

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
