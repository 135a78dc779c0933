// Package receive is the one path by which messages reach users:
//
//	poll → lease → group gate → decode → hand over → settle
//
// A [Receiver] belongs to a client. Each call of a receiving method is a session,
// whose plan says how many workers it has and what they do with a message. A
// session's mutex guards the session and its deliveries. It may be held while
// calling the lease keeper, and is never held while calling users' code.
package receive

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/internal/lease"
	"github.com/sqstream/sqstream/internal/queue"
	"github.com/sqstream/sqstream/internal/settings"
)

// Receiver is what the sessions of one client share. Set the exported fields
// before first use.
type Receiver struct {
	// Context ends when the client gives up on its requests.
	Context  context.Context
	Queue    *queue.Queue
	Keeper   *lease.Keeper
	Settings *settings.Settings
	Report   func(error)
	// Copy sends a received message to a queue as it came, and waits for the result.
	Copy func(ctx context.Context, queueURL string, meta *sqstream.Metadata) error

	Counters Counters
	// lastFullRead is when a Read of several batches last got all that it asked for.
	lastFullRead Moment

	mu       sync.Mutex
	sessions map[*session]struct{}
	closed   bool
}

// Counters are totals since the client was built.
type Counters struct {
	Received, Deleted, Failed, Undecodable, Retried, Released, Moved, Lost, Abandoned atomic.Int64
	LastReceive, FailingSince                                                         Moment
}

// Moment is a time that is safe for concurrent use. It is zero until it is stored.
type Moment struct{ at atomic.Pointer[time.Time] }

// Load returns the time.
func (m *Moment) Load() time.Time {
	if at := m.at.Load(); at != nil {
		return *at
	}
	return time.Time{}
}

func (m *Moment) store(t time.Time)      { m.at.Store(&t) }
func (m *Moment) storeFirst(t time.Time) { m.at.CompareAndSwap(nil, &t) }
func (m *Moment) clear()                 { m.at.Store(nil) }

// Activity is what the sessions are doing now.
type Activity struct{ Consumers, Polls, Gated int }

// Activity sums up the running sessions.
func (r *Receiver) Activity() (a Activity) {
	for _, s := range r.list() {
		s.mu.Lock()
		if s.ctx.Err() == nil {
			a.Consumers++
		}
		a.Polls += s.open
		a.Gated += s.gating
		s.mu.Unlock()
	}
	return a
}

func (r *Receiver) list() []*session {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Keys(r.sessions))
}

func (r *Receiver) register(s *session) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return sqstream.ErrClosed
	}
	if r.sessions == nil {
		r.sessions = make(map[*session]struct{})
	}
	r.sessions[s] = struct{}{}
	return nil
}

func (r *Receiver) unregister(s *session) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.sessions, s)
}

// Close stops every session, and releases what is still unsettled. Running handlers,
// and the messages of streams that were still open, first get the shutdown timeout,
// unless ctx ends. It returns until when requests may go on; and the sessions'
// undelivered values, with ctx's error if that cut any work short.
func (r *Receiver) Close(ctx context.Context) (deadline time.Time, errs []error) {
	began := time.Now()
	r.mu.Lock()
	r.closed = true
	r.mu.Unlock()

	sessions := r.list()
	patient := make([]bool, len(sessions))
	for i, s := range sessions {
		patient[i] = s.close()
	}
	// A message that was released in the middle of its move would be in both queues.
	moves, cancel := context.WithTimeout(ctx, r.Settings.ShutdownTimeout)
	defer cancel()
	awaitMoves := func(s *session) { s.await(moves, func() bool { return s.moving == 0 }) }
	for i, s := range sessions {
		if !patient[i] && isClosed(s.done) {
			awaitMoves(s)
			s.giveUp() // Now, while the others' polls can still give back what they catch.
		}
	}
	for i, s := range sessions {
		s.await(ctx, func() bool { return s.finished && (!patient[i] || s.count(handed) == 0) })
		awaitMoves(s)
	}
	cutShort := false
	for _, s := range sessions {
		cutShort = s.giveUp() || cutShort
	}
	if cutShort && ctx.Err() != nil {
		errs = append(errs, ctx.Err())
	}
	r.Keeper.Flush()
	deadline = r.flushDeadline(began)
	for _, s := range sessions {
		s.await(context.Background(), func() bool { return s.ended })
		s.flush(deadline)
		if s.undelivered != nil {
			errs = append(errs, s.undelivered)
		}
	}
	return deadline, errs
}
