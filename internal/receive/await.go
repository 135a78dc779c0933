package receive

import (
	"context"
	"time"
)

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

// awaitUntil is await with a deadline. It also gives up when the client does.
func (s *session) awaitUntil(deadline time.Time, cond func() bool) bool {
	ctx, cancel := context.WithDeadline(s.Context, deadline)
	defer cancel()
	return s.await(ctx, cond)
}

func (s *session) signal() {
	if s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
}

// flush waits until every outcome so far has reached SQS, and reports whether that
// was by the deadline.
func (s *session) flush(deadline time.Time) bool {
	s.Keeper.Flush()
	return s.awaitUntil(deadline, func() bool { return s.count(settled) == 0 })
}

func (s *session) count(st state) (n int) {
	for d := range s.live {
		if d.state == st {
			n++
		}
	}
	return n
}

// wait returns the result of d's delete or release. It also returns when ctx ends,
// and the result is then reported instead. The caller has raised d.awaited.
func (d *delivery) wait(ctx context.Context) error {
	s := d.session
	s.mu.Lock()
	defer s.mu.Unlock()
	d.sleep(ctx)
	if d.awaited--; d.state != gone {
		return ctx.Err()
	}
	return d.result
}

// sleep gives up the mutex until d is gone or ctx ends.
func (d *delivery) sleep(ctx context.Context) {
	if d.state == gone {
		return
	}
	if d.finished == nil {
		d.finished = make(chan struct{})
	}
	finished := d.finished
	d.session.mu.Unlock()
	defer d.session.mu.Lock()
	select {
	case <-finished:
	case <-ctx.Done():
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
