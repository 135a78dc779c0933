package receive

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/sourcegraph/conc/iter"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/internal/hook"
	"github.com/sqstream/sqstream/internal/lease"
	"github.com/sqstream/sqstream/internal/send"
)

var errWouldReorder = errors.New("sending them back to a FIFO queue would reorder them")

// dequeuer streams values whose messages it has deleted.
type dequeuer[T any] struct {
	*Receiver
	codec sqstream.Codec[T]
	out   chan T

	mu      sync.Mutex
	untaken []decoded[T]
}

// Dequeue streams values that have been deleted from the queue.
func Dequeue[T any](ctx context.Context, r *Receiver, codec sqstream.Codec[T], style Style) (<-chan T, func() error) {
	q := &dequeuer[T]{Receiver: r, codec: codec, out: make(chan T)}
	p := plan{work: q.work, drained: q.putBack, oneByOne: style == Serial}
	// A gate has to be asked just before each hand-over, not ten at a time.
	if style == Async && r.Settings.Gate == nil {
		p.batch = maxBatch
	}
	return openStream(ctx, r, style, p, q.out)
}

func (q *dequeuer[T]) work(j *job) {
	s := j.session
	prepared := prepareBatch(j, q.codec)
	linger := lease.Soon
	if s.oneByOne {
		linger = 0
	}
	s.mu.Lock()
	prepared = slices.DeleteFunc(prepared, func(p decoded[T]) bool {
		if !p.begin() || !p.claim() {
			return true
		}
		j.pinned = true
		p.awaited++
		s.Keeper.Retain(p.lease)
		p.remove(undecided, linger)
		return false
	})
	s.mu.Unlock()
	defer func() {
		for _, p := range prepared {
			s.Keeper.Vacate(p.lease)
		}
	}()

	for _, p := range prepared {
		err := p.wait(s.overdue)
		// A result that comes after the stop's time is up is reported when it comes.
		failed := err != nil && !errors.Is(err, s.overdue.Err())
		// A repeat is better than a loss, so only a sure failure holds a value back.
		kept := failed && !errors.Is(err, lease.ErrUncertain)
		s.mu.Lock()
		if kept {
			p.block(0)
		} else {
			p.pass()
		}
		unheard := failed && s.fatal == nil
		s.mu.Unlock()
		if unheard {
			p.report(err)
		}
		if kept {
			continue
		}
		if !offer(j, q.out, p.value, s.dismissed.Done(), nil) {
			q.mu.Lock()
			q.untaken = append(q.untaken, p)
			q.mu.Unlock()
			continue
		}
		p.announce(p.ctx)
		p.observe(nil)
		if err == nil {
			p.afterDelete(hook.Consumed)
		}
	}
}

// putBack sends the untaken values back to the queue, or returns them.
func (q *dequeuer[T]) putBack(ctx context.Context) error {
	slices.SortFunc(q.untaken, func(a, b decoded[T]) int { return cmp.Compare(a.serial, b.serial) })
	// All at once, so that they share batches.
	errs := iter.Mapper[decoded[T], error]{MaxGoroutines: len(q.untaken)}.Map(q.untaken, func(p *decoded[T]) error {
		if q.Queue.FIFO {
			return errWouldReorder
		}
		err := q.Copy(ctx, q.Queue.URL, &p.meta)
		p.session.mu.Lock()
		p.session.touch()
		p.session.mu.Unlock()
		return err
	})
	undelivered := &sqstream.UndeliveredError[T]{}
	for i, p := range q.untaken {
		if errs[i] == nil {
			continue
		}
		m := sqstream.Outgoing[T]{Body: p.value, Headers: send.Headers(&p.meta, q.Queue.FIFO)}
		undelivered.Messages, undelivered.Err = append(undelivered.Messages, m), errs[i]
	}
	if undelivered.Err == nil {
		return nil
	}
	q.Report(undelivered)
	return undelivered
}
