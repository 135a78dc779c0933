package lease

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/internal/fault"
	"github.com/sqstream/sqstream/lowlevel"
)

// minTimeout keeps a slow server usable when leases are short.
const minTimeout = 2 * time.Second

// request is one lease's part in a batch.
type request struct {
	lease      *Lease
	goal       goal
	visibility time.Duration
	left       time.Duration // of the lease when the request was made
}

func (k *Keeper) delete(leases []*Lease) {
	now := time.Now()
	requests, handles := make([]request, len(leases)), make([]string, len(leases))
	for i, l := range leases {
		l.mu.Lock()
		requests[i], handles[i] = request{lease: l, goal: remove, left: l.deadline.Sub(now)}, l.handle
		l.mu.Unlock()
	}
	k.call("DeleteMessage", now, requests, func(ctx context.Context) ([]error, error) {
		return k.queue.API.DeleteMessageBatch(ctx, k.queue.URL, handles)
	})
}

// change sends what each lease wants by now, which need not be why it was queued.
func (k *Keeper) change(leases []*Lease) {
	now := time.Now()
	var requests []request
	var changes []lowlevel.VisibilityChange
	for _, l := range leases {
		l.mu.Lock()
		r := request{lease: l, goal: l.goal, visibility: l.delay, left: l.deadline.Sub(now)}
		switch {
		case l.ended:
		case l.goal == remove:
			l.enqueue(Soon)
		case r.left <= 0:
			l.unlockAndEnd(l.ranOut())
			continue
		default:
			if l.goal == hold {
				r.visibility = l.grant.Length
			}
			r.visibility = min(r.visibility, l.allowance(now))
			requests = append(requests, r)
			changes = append(changes, lowlevel.VisibilityChange{ReceiptHandle: l.handle, Timeout: r.visibility})
		}
		l.mu.Unlock()
	}
	if len(requests) > 0 {
		k.call("ChangeMessageVisibility", now, requests, func(ctx context.Context) ([]error, error) {
			return k.queue.API.ChangeMessageVisibilityBatch(ctx, k.queue.URL, changes)
		})
	}
}

// call makes a batch call, and gives each lease its result.
func (k *Keeper) call(action string, sent time.Time, requests []request, do func(context.Context) ([]error, error)) {
	// An unanswered request is given up in time for another try within the lease.
	// Renewals end with their leases, lest the SDK's retries touch a later delivery.
	timeout, useful := fault.RequestTimeout, time.Duration(0)
	for _, r := range requests {
		timeout = min(timeout, max(r.left/2, minTimeout))
		if useful = max(useful, r.left); r.goal != hold {
			useful = fault.RequestTimeout
		}
	}
	ctx, cancel := context.WithTimeout(k.ctx, min(timeout, useful))
	errs, callErr := do(ctx)
	cancel()

	var passing error
	var pause time.Duration // The same for all, so that they come back as one batch.
	for i, r := range requests {
		err := callErr
		if err == nil {
			err = errs[i]
		}
		if err == nil {
			r.succeeded(sent)
			continue
		}
		kind := fault.Classify(err)
		err = fault.Explain(err, action, k.queue.URL)
		if kind == fault.Passing {
			passing = err
		}
		r.failed(err, kind, &pause)
	}
	if passing != nil && k.ctx.Err() == nil {
		k.report(passing)
	}
}

func (r request) succeeded(sent time.Time) {
	l := r.lease
	l.mu.Lock()
	l.busy = false
	if r.goal != hold || l.ended {
		l.unlockAndEnd(nil)
		return
	}
	if l.goal == hold && !time.Now().Before(l.deadline) {
		l.unlockAndEnd(l.ranOut()) // Someone may have found it invalid, and given it up.
		return
	}
	defer l.mu.Unlock()
	l.deadline, l.failures, l.lastErr = sent.Add(r.visibility), 0, nil
	if l.goal != hold {
		l.enqueue(Soon)
	} else {
		l.timer.Reset(l.untilRenewal(time.Now()))
	}
}

func (r request) failed(err error, kind fault.Kind, pause *time.Duration) {
	l := r.lease
	if kind == fault.Fatal {
		l.holder.Fatal(err)
	}
	l.mu.Lock()
	l.busy = false
	if r.goal == remove {
		entry, ok := errors.AsType[*lowlevel.EntryError](err)
		l.uncertain = l.uncertain || ok && entry.Uncertain || !ok && kind == fault.Passing
	}
	left := time.Until(l.deadline)
	switch {
	case l.ended:
	case r.goal != l.goal:
		l.enqueue(Soon) // The renewal no longer matters.
	case kind == fault.Refused && r.goal == hold:
		l.unlockAndEnd(fmt.Errorf("%w: %w", sqstream.ErrLeaseLost, err))
		return
	case kind != fault.Passing && r.goal != hold:
		l.unlockAndEnd(err)
		return
	default:
		l.failures++
		l.lastErr = err
		if *pause == 0 {
			*pause = fault.Backoff(l.failures)
		}
		// The last tries come closer together, so that a short outage costs no lease.
		l.timer.Reset(fault.Ahead(min(*pause, max(left/2, 100*time.Millisecond), left)))
	}
	l.mu.Unlock()
}
