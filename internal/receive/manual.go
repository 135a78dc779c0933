package receive

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/ack"
	"github.com/sqstream/sqstream/internal/batch"
	"github.com/sqstream/sqstream/internal/hook"
	"github.com/sqstream/sqstream/internal/lease"
)

var errSettled = errors.New("it has been settled already")

// Ack deletes msgs, and waits for the results.
func Ack[T any](ctx context.Context, r *Receiver, msgs ...*sqstream.Message[T]) error {
	linger := lease.Lazily
	if len(msgs) == 1 {
		linger = batch.Awaited
		defer r.Keeper.Awaiting()()
	}
	var errs []error
	started := make([]*delivery, 0, len(msgs))
	for _, m := range msgs {
		d, err := find(r, m)
		if err == nil {
			err = d.wrap(d.ack(hook.Consumed, linger))
		}
		if err != nil {
			errs = append(errs, err)
			continue
		}
		m.Done(nil)
		started = append(started, d)
	}
	if len(msgs) > 1 {
		r.Keeper.Flush()
	}
	for _, d := range started {
		errs = append(errs, d.wrap(d.wait(ctx)))
	}
	if len(errs) == 1 {
		return errs[0]
	}
	return errors.Join(errs...)
}

// ack starts d's delete, or joins the one under way. The caller then waits.
func (d *delivery) ack(reason hook.Reason, linger time.Duration) error {
	s := d.session
	s.mu.Lock()
	if d.claim() {
		d.delete(reason, linger)
	} else if !d.deleting {
		s.mu.Unlock()
		return errSettled
	}
	d.awaited++
	s.mu.Unlock()
	d.observe(nil)
	return nil
}

// Nack brings m back after delay, and waits for the result.
func Nack[T any](ctx context.Context, r *Receiver, m *sqstream.Message[T], delay time.Duration) error {
	d, err := find(r, m)
	if err != nil {
		return err
	}
	d.session.mu.Lock()
	if err = d.unsettled(); err == nil {
		d.claim()
		d.awaited++
		go d.carryOut(ack.Decision{Action: ack.Retry, Delay: delay}, batch.Awaited)
	}
	d.session.mu.Unlock()
	if err != nil {
		return d.wrap(err)
	}
	outcome := sqstream.RetryAfter(delay, nil)
	d.observe(outcome)
	m.Done(outcome)
	return d.wrap(d.wait(ctx))
}

// Move copies m to another queue and deletes it. If the copy fails, m stays unsettled.
func Move[T any](ctx context.Context, r *Receiver, m *sqstream.Message[T], queueURL string) error {
	d, err := find(r, m)
	if err != nil {
		return err
	}
	s := d.session
	s.mu.Lock()
	err = d.unsettled()
	s.moving++
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.moving--
		s.signal()
	}()
	if err == nil {
		err = r.Copy(ctx, queueURL, &d.meta)
	}
	if err != nil {
		return d.wrap(err)
	}
	defer r.Keeper.Awaiting()()
	if err := d.ack(hook.Moved, batch.Awaited); err != nil {
		return d.wrap(err)
	}
	m.Done(nil)
	return d.wrap(d.wait(ctx))
}

// unsettled says why d can no longer be nacked or moved, if so.
func (d *delivery) unsettled() error {
	switch {
	case d.claimed:
		return errSettled
	case d.forsaken:
		return fmt.Errorf("%w: %w", sqstream.ErrLeaseLost, context.Cause(d.ctx))
	}
	return nil
}

// find returns the delivery that r handed out as m.
func find[T any](r *Receiver, m *sqstream.Message[T]) (*delivery, error) {
	if m == nil {
		return nil, errors.New("sqstream: the message is nil")
	}
	d, ok := m.Context().Value(deliveryKey{}).(*delivery)
	if !ok || d.session.Receiver != r || d.meta.ReceiptHandle != m.ReceiptHandle {
		return nil, fmt.Errorf("sqstream: message %s is not one that this client handed out to be acked: peeked messages cannot be, and the parts of a Split take Done", m.ID)
	}
	return d, nil
}
