package receive

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// plan is how one receiving method differs from the others.
type plan struct {
	// work hands a job's messages over. It runs in up to workers goroutines.
	work    func(*job)
	workers int
	// maxWorkers, if higher, lets a stream add workers while its reader is waiting.
	maxWorkers int
	// batch is the most messages in a job.
	batch int
	// parallel lets polls multiply with the backlog.
	parallel bool
	// unordered turns the group gate off on a FIFO queue.
	unordered bool
	// oneByOne sends each delete at once, for a worker that waits for it.
	oneByOne bool
	// quota, if set, makes the session end by itself.
	quota *quota
	// drained, if set, runs when the last worker has returned after the stop. Its
	// context bounds any requests that it makes; its error is for undelivered values.
	drained func(context.Context) error
}

type session struct {
	*Receiver
	plan

	ctx    context.Context // ends when the session is to stop
	stop   context.CancelFunc
	values context.Context // the caller's values, without its end

	polls        *errgroup.Group // its first error is fatal, and ends ctx
	pollCtx      context.Context
	abandonPolls context.CancelFunc

	dismissed context.Context // ends at the stream's stop function, or at Close
	dismiss   context.CancelFunc
	overdue   context.Context // ends when the time allowed after the stop is up
	timeUp    context.CancelFunc

	done chan struct{} // closed when the stop may return to its caller
	// undelivered is set before done is closed, and fatal does not change after that.
	undelivered error

	mu       sync.Mutex
	live     map[*delivery]struct{} // all that are not yet gone
	ready    []*delivery            // waiting only for a worker
	groups   map[string]*group      // nil without a group gate
	jobs     map[*job]struct{}
	starting bool // a worker's goroutine has been started, and has no job yet
	gating   int  // messages on their way through WithGate
	moving   int  // calls of Move under way
	pace     pace

	open, asked int       // polls, and the messages that they may bring
	pollsEnd    time.Time // when the latest poll runs out in SQS
	window      window

	// The stages of a session, in order.
	begun    bool // it may poll
	halted   bool // it has released what had not started
	finished bool // its result is fixed
	ended    bool // its polls are over
	retired  bool // it holds nothing, and the receiver has forgotten it

	left     bool // its stream's stop function has been called
	haltedAt time.Time
	activeAt time.Time   // when it may last have made a message visible
	timer    *time.Timer // of the shutdown timeout
	withheld []*delivery // to release once the polls are over
	fatal    error
	changed  chan struct{} // closed to wake await; nil while nobody waits
}

// start registers a session. Its caller must then call run.
func (r *Receiver) start(ctx context.Context, p plan) (*session, error) {
	p.batch = max(p.batch, 1)
	s := &session{
		Receiver: r,
		plan:     p,
		values:   context.WithoutCancel(ctx),
		done:     make(chan struct{}),
		live:     make(map[*delivery]struct{}),
		jobs:     make(map[*job]struct{}),
		pace:     pace{depth: 1},
	}
	if r.Queue.FIFO && !p.unordered {
		s.groups = make(map[string]*group)
		s.pace.depth = float64(maxBatch)
	}
	ctx, s.stop = context.WithCancel(ctx)
	s.polls, s.ctx = errgroup.WithContext(ctx)
	s.pollCtx, s.abandonPolls = context.WithCancel(s.values)
	s.dismissed, s.dismiss = context.WithCancel(context.Background())
	s.overdue, s.timeUp = context.WithCancel(context.Background())
	if err := r.register(s); err != nil {
		s.stop()
		return nil, err
	}
	r.Keeper.Accommodate(p.workers * p.batch)
	return s, nil
}

// run receives until the session's context ends, and then stops it.
func (s *session) run() error {
	if s.ctx.Err() == nil {
		// The first receive has to know the lease's length: a queue whose visibility
		// timeout is 0 would otherwise deliver the message again at once.
		settings := s.Queue.AwaitSettings(s.ctx)
		s.mu.Lock()
		s.begun = true
		// A FIFO queue's depth says nothing of how many groups can be read at once.
		s.window = newWindow(settings, s.parallel, !s.Queue.FIFO && (s.quota == nil || s.quota.peeking))
		if s.quota != nil && s.quota.eager {
			s.window.limit = easyPolls
		}
		s.advance()
		s.mu.Unlock()
	}
	<-s.ctx.Done()
	s.shutDown()
	return s.fatal
}

// advance starts whatever workers and polls the present state allows. Every change
// of state ends with it.
func (s *session) advance() {
	if s.ctx.Err() != nil {
		s.signal()
		return
	}
	if !s.begun {
		return
	}
	if !s.starting && len(s.ready) > 0 && len(s.jobs) < s.workers {
		s.starting = true
		go s.worker()
	}
	s.pump()
	if s.quota != nil && s.open == 0 && len(s.ready) == 0 && len(s.jobs) == 0 && s.quota.over() {
		s.stop()
	}
}

// Room implements [lease.Waiter].
func (s *session) Room() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.advance()
}

// fail ends the session with a fault that needs a person.
func (s *session) fail(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fatal == nil && !s.finished {
		s.fatal = err
	}
	s.stop()
}
