package receive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/ack"
	"github.com/sqstream/sqstream/internal/lease"
)

// collect runs a session until n messages have been through work.
func (r *Receiver) collect(ctx context.Context, n int, peeking bool, work func(*job)) error {
	q := &quota{left: n, peeking: peeking, begun: time.Now(), deadline: time.Now().Add(r.Settings.WaitTime)}
	q.eager = !peeking && !r.Queue.FIFO && time.Since(r.lastFullRead.Load()) < shortWait
	s, err := r.start(ctx, plan{work: work, workers: 1, parallel: peeking || q.eager || n > serialRead, unordered: peeking, quota: q})
	if err != nil {
		return err
	}
	defer time.AfterFunc(r.Settings.WaitTime, s.Room).Stop() // In case the keeper never has any.
	if err := s.run(); err != nil {
		return err
	}
	if s.dismissed.Err() != nil {
		return sqstream.ErrClosed
	}
	if !peeking && n > maxBatch && q.left == 0 {
		r.lastFullRead.store(time.Now())
	} else {
		r.lastFullRead.clear()
	}
	return nil
}

// Read returns up to n messages for the caller to settle.
func Read[T any](ctx context.Context, r *Receiver, codec sqstream.Codec[T], n int) ([]*sqstream.Message[T], error) {
	var msgs []*sqstream.Message[T]
	var deliveries []*delivery
	var errs []error
	refuse := func(d *delivery, err error) {
		d.session.mu.Lock()
		claimed := d.state == taken && d.claim()
		if claimed {
			errs = append(errs, err)
		}
		d.session.mu.Unlock()
		if claimed {
			d.fail(ack.Outcome{Err: err}, false)
		}
	}
	err := r.collect(ctx, n, false, func(j *job) {
		p, ok := prepare(j.deliveries[0], codec, refuse)
		if !ok {
			return
		}
		if m := p.message(toCaller); m != nil {
			j.session.mu.Lock()
			msgs, deliveries = append(msgs, m), append(deliveries, p.delivery)
			p.pass() // The caller holds the whole run, and its order is theirs to keep.
			j.session.mu.Unlock()
		}
	})
	// The session outlives this call, and must not keep a dropped message alive.
	defer func() { msgs = nil }()
	if errors.Is(err, sqstream.ErrClosed) {
		return nil, err
	}
	for _, d := range deliveries {
		d.startClock()
	}
	return msgs, collected(ctx, len(msgs), err, errs)
}

// Peek returns up to n messages, and leaves them on the queue.
func Peek[T any](ctx context.Context, r *Receiver, codec sqstream.Codec[T], n int) ([]*sqstream.Message[T], error) {
	var msgs []*sqstream.Message[T]
	var held []*delivery
	var errs []error
	seen := make(map[string]bool)
	err := r.collect(ctx, n, true, func(j *job) {
		d := j.deliveries[0]
		value, err := decode(d, codec)
		j.session.mu.Lock()
		defer j.session.mu.Unlock()
		// It stays hidden for now, or the next poll would bring it again.
		if !d.begin() {
			return
		}
		held = append(held, d)
		meta := d.meta
		meta.ReceiptHandle = ""
		switch {
		case seen[meta.ID]:
		case err != nil:
			errs = append(errs, &sqstream.DecodeError{Metadata: meta, Err: err})
		default:
			msgs = append(msgs, sqstream.NewMessage(j.session.values, value, meta, nil))
		}
		seen[meta.ID] = true
	})
	return msgs, collected(ctx, len(msgs), errors.Join(err, unhide(held)), errs)
}

// unhide makes peeked messages visible, and waits for that whatever the caller's
// context says.
func unhide(held []*delivery) (err error) {
	if len(held) == 0 {
		return nil
	}
	s := held[0].session
	s.mu.Lock()
	for _, d := range slices.Backward(held) {
		d.awaited++
		if d.state == handed && d.claim() {
			d.retry(0, lease.Soon)
		}
	}
	s.mu.Unlock()
	s.Keeper.Flush()
	ctx, cancel := context.WithDeadline(s.Context, s.flushDeadline(time.Now()))
	defer cancel()
	for _, d := range held {
		err = cmp.Or(err, d.wait(ctx))
	}
	if err != nil {
		return fmt.Errorf("sqstream: peeked messages stay hidden until their lease runs out: %w", err)
	}
	return nil
}

// collected joins a call's errors. The end of ctx is one only if it left nothing
// to return, lest messages be thrown away with it.
func collected(ctx context.Context, msgs int, err error, decodeErrs []error) error {
	if msgs == 0 && err == nil && len(decodeErrs) == 0 {
		return ctx.Err()
	}
	return errors.Join(append(decodeErrs, err)...)
}
