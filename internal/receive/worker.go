package receive

import (
	"context"
	"errors"
	"time"
)

// worthAWorker is the least preparation for which a stream adds a worker.
const worthAWorker = 50 * time.Microsecond

var errGoexit = errors.New("the goroutine that worked on it called runtime.Goexit")

// job is the messages that one worker has taken.
type job struct {
	session    *session
	deliveries []*delivery
	only       [1]*delivery // backs them, if there is just one
	started    time.Time
	// pinned says that the worker is past users' code and about to use the stream's
	// channel, so the stop has to wait for it.
	pinned bool
	// blocked is how long the stream's reader kept the worker waiting.
	blocked time.Duration
}

// worker does jobs for as long as there are any. Workers are started one from the
// next, so quick jobs use few goroutines, and an idle session has none.
func (s *session) worker() {
	s.mu.Lock()
	s.starting = false
	for {
		j := s.take()
		s.advance()
		s.mu.Unlock()
		if j == nil {
			return
		}
		j.do()
		s.mu.Lock()
		s.endJob(j)
	}
}

func (j *job) do() {
	s, returned := j.session, false
	defer func() {
		if returned {
			return
		}
		for _, d := range j.deliveries {
			d.done(errGoexit)
		}
		j.forfeit()
	}()
	s.work(j)
	returned = true
}

// forfeit ends a job whose worker will not come back for another.
func (j *job) forfeit() {
	s := j.session
	s.mu.Lock()
	defer s.mu.Unlock()
	s.endJob(j)
	s.advance()
}

func (s *session) take() *job {
	if len(s.ready) == 0 || len(s.jobs) >= s.workers || s.ctx.Err() != nil {
		return nil
	}
	n := min(len(s.ready), s.batch)
	j := &job{session: s, started: time.Now()}
	j.deliveries = append(j.only[:0], s.ready[:n]...)
	clear(s.ready[:n])
	s.ready = s.ready[n:]
	for _, d := range j.deliveries {
		d.state, d.job, d.gated = taken, j, s.Settings.Gate != nil
		d.ctx, d.cancel = context.WithCancelCause(context.WithValue(s.values, deliveryKey{}, d))
	}
	s.jobs[j] = struct{}{}
	if s.Settings.Gate != nil {
		s.gating += n
	}
	return j
}

// endJob frees j's worker. It does nothing if that was done already, as it is when
// the session gives up on a handler.
func (s *session) endJob(j *job) {
	if _, ok := s.jobs[j]; !ok {
		return
	}
	delete(s.jobs, j)
	for _, d := range j.deliveries {
		d.leaveGate()
		if d.job = nil; d.passed {
			d.pass()
		}
	}
	now := time.Now()
	took := now.Sub(j.started)
	s.pace.observe(took, s.workers, s.window.horizon(), now)

	// A stream needs another worker while preparing a message takes longer than the
	// reader does to come for it.
	switch preparing := took - j.blocked; {
	case s.maxWorkers == 0:
	case j.blocked > 2*preparing:
		s.workers = max(s.workers-1, 1)
	case j.blocked < preparing && preparing > worthAWorker && len(s.ready) > 0:
		s.workers = min(s.workers+1, s.maxWorkers)
	}
}
