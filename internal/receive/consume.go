package receive

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/ack"
	"github.com/sqstream/sqstream/internal/catch"
	"github.com/sqstream/sqstream/internal/hook"
)

// Style is how a method receives.
type Style int

const (
	// Serial takes messages one at a time, in the order that SQS gave them.
	Serial Style = iota
	// Grouped works in parallel, but on one message of each FIFO group at a time.
	Grouped
	// Async works in parallel, with no regard for groups.
	Async
)

var errReturned = errors.New("the handler has returned")

// Consume runs h on up to workers messages at once, until the session stops.
func Consume[T any](ctx context.Context, r *Receiver, codec sqstream.Codec[T], style Style, workers int, h sqstream.Handler[T]) error {
	work := func(j *job) {
		p, ok := prepare(j.deliveries[0], codec, (*delivery).done)
		if !ok {
			return
		}
		m := p.message(toHandler)
		if m == nil {
			return
		}
		err := j.handle(func() error { return h(m.Context(), m) })
		if err == nil && r.Settings.AckMode == ack.Explicit {
			err = hook.ErrUnacked
		}
		conclude(p.delivery, m, err)
		if style == Serial {
			j.session.mu.Lock()
			p.sleep(j.session.overdue)
			j.session.mu.Unlock()
		}
	}
	return r.consume(ctx, plan{work: work, workers: workers, parallel: style != Serial, unordered: style == Async, oneByOne: style == Serial})
}

// BatchHandler returns the messages to delete.
type BatchHandler[T any] = func(context.Context, []*sqstream.Message[T]) ([]*sqstream.Message[T], error)

// ConsumeBatch runs h on up to workers batches at once, until the session stops.
func ConsumeBatch[T any](ctx context.Context, r *Receiver, codec sqstream.Codec[T], workers int, h BatchHandler[T]) error {
	work := func(j *job) {
		var msgs []*sqstream.Message[T]
		var deliveries []*delivery
		for _, p := range prepareBatch(j, codec) {
			p.spared = true
			if m := p.message(toHandler); m != nil {
				msgs, deliveries = append(msgs, m), append(deliveries, p.delivery)
			}
		}
		if len(msgs) == 0 {
			return
		}
		ctx, cancel := batchContext(j.session, msgs)
		defer func() {
			cancel()
			for _, d := range deliveries {
				d.cancel(errReturned)
			}
		}()
		var acked []*sqstream.Message[T]
		err := j.handle(func() (err error) {
			acked, err = h(ctx, slices.Clone(msgs))
			return err
		})
		for _, m := range acked {
			if d, _ := find(r, m); slices.Contains(deliveries, d) {
				m.Done(nil)
			}
		}
		if err != nil && !slices.ContainsFunc(msgs, func(m *sqstream.Message[T]) bool { return !m.Settled() }) {
			r.Report(err)
		} else if err == nil {
			err = hook.ErrUnacked
		}
		for _, m := range msgs {
			m.Done(err)
		}
	}
	return r.consume(ctx, plan{work: work, workers: workers, batch: maxBatch, parallel: true})
}

func (r *Receiver) consume(ctx context.Context, p plan) error {
	s, err := r.start(ctx, p)
	if err != nil {
		return err
	}
	return s.run()
}

// handle runs a handler. One that ignores its timeout loses its worker and its
// messages, so that it cannot hold up the others.
func (j *job) handle(handler func() error) error {
	s := j.session
	if timeout := s.Settings.HandlerTimeout; timeout > 0 {
		defer time.AfterFunc(timeout+grace, func() {
			for _, d := range j.deliveries {
				d.abandon(errTimeout)
			}
			j.forfeit()
		}).Stop()
	}
	return catch.Panic(handler)
}

// conclude settles m with what its handler returned. If the handler had settled it
// already, a later error is still worth reporting.
func conclude[T any](d *delivery, m *sqstream.Message[T], err error) {
	if !m.Settled() {
		m.Done(err)
	} else if err != nil && !errors.Is(err, hook.ErrUnacked) && !errors.Is(err, d.givenOutcome()) {
		d.report(err)
	}
	d.cancel(errReturned)
}

func (d *delivery) givenOutcome() error {
	d.session.mu.Lock()
	defer d.session.mu.Unlock()
	return d.failure
}

// batchContext returns a context that ends when those of all msgs have.
func batchContext[T any](s *session, msgs []*sqstream.Message[T]) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(s.values)
	var left atomic.Int32
	left.Store(int32(len(msgs)))
	stops := make([]func() bool, len(msgs))
	for i, m := range msgs {
		member := m.Context()
		stops[i] = context.AfterFunc(member, func() {
			// At the timeout, let the deadline below end it, for the error's sake.
			if cause := context.Cause(member); left.Add(-1) == 0 && !errors.Is(cause, errTimeout) {
				cancel(cause)
			}
		})
	}
	stopTimer := func() {}
	if deadline, ok := msgs[len(msgs)-1].Context().Deadline(); ok {
		ctx, stopTimer = context.WithDeadlineCause(ctx, deadline, errTimeout)
	}
	return ctx, func() {
		for _, stop := range stops {
			stop()
		}
		cancel(errReturned)
		stopTimer()
	}
}
