package lease

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/internal/fault"
)

// MaxVisibility is how long after a receive SQS lets a message stay hidden.
const MaxVisibility = 12 * time.Hour

// ErrUncertain marks a failed delete that may have taken effect all the same.
var ErrUncertain = errors.New("the delete may have taken effect")

// Holder is who a lease is kept for.
type Holder interface {
	// Wanted is asked before each renewal. On false, the lease is left to run out.
	Wanted() bool
	// Lost says that the lease ended before Delete, Release or Drop was called.
	Lost(error)
	// Finished gives the result of Delete, or else of Release.
	Finished(deleted bool, err error)
	// Fatal reports a fault that needs a person.
	Fatal(error)
}

// Grant is a receive's terms: when it was requested and answered, and the
// visibility timeout that it asked for.
type Grant struct {
	Requested, Received time.Time
	Length              time.Duration
}

type goal int

const (
	hold goal = iota
	remove
	release
)

// Lease is one delivery's claim on a message. It has at most one request queued or
// outstanding, so that a renewal can never undo a release.
type Lease struct {
	keeper *Keeper
	holder Holder
	handle string
	grant  Grant

	retained bool // guarded by the keeper's mutex

	mu        sync.Mutex
	size      int
	goal      goal
	delay     time.Duration // of a release
	deadline  time.Time     // the message is hidden at least until then
	timer     *time.Timer
	busy      bool  // with a request
	failures  int   // in a row, toward the present goal
	lastErr   error // the latest of them
	uncertain bool  // whether a delete took effect
	ended     bool
}

// Hold starts to keep a message of size bytes hidden. Its room was reserved.
func (k *Keeper) Hold(h Holder, handle string, size int, g Grant) *Lease {
	// A long poll does not say when it took the message: shortly before its reply
	// came, and certainly after it was requested.
	start := g.Received.Add(-min(g.Length/4, time.Second))
	if start.Before(g.Requested) {
		start = g.Requested
	}
	l := &Lease{keeper: k, holder: h, handle: handle, size: size, grant: g, deadline: start.Add(g.Length)}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ended = !k.add(l); !l.ended {
		l.timer = time.AfterFunc(l.untilRenewal(g.Received), l.wake)
	}
	return l
}

// Valid reports whether the message is still known to be hidden.
func (l *Lease) Valid(now time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return !l.ended && now.Before(l.deadline)
}

// Grow counts n more bytes against the keeper's ceiling.
func (l *Lease) Grow(n int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if k := l.keeper; !l.ended {
		l.size += n
		k.mu.Lock()
		k.bytes += n
		k.mu.Unlock()
	}
}

// Delete deletes the message within about linger, and retries while the lease
// holds. Even a lease that has ended gets one try, since that can only spare a
// repeat. Unless it returns an error, the holder hears the result.
func (l *Lease) Delete(linger time.Duration) error {
	if l.finish(remove, 0, linger) {
		return nil
	}
	late := &Lease{keeper: l.keeper, holder: l.holder, handle: l.handle, grant: l.grant}
	late.mu.Lock()
	if late.ended = !l.keeper.add(late); !late.ended {
		late.timer = time.AfterFunc(MaxVisibility, late.wake)
	}
	late.mu.Unlock()
	if !late.finish(remove, 0, linger) {
		return sqstream.ErrClosed
	}
	return nil
}

// Release makes the message visible after delay, and retries while the lease
// holds. Unless it returns an error, the holder hears the result.
func (l *Lease) Release(delay, linger time.Duration) error {
	if !l.finish(release, delay, linger) {
		return sqstream.ErrLeaseLost
	}
	return nil
}

// Drop stops keeping the message, and returns how long it stays hidden. It calls
// the keeper's waiters, so the caller must hold no lock.
func (l *Lease) Drop() time.Duration {
	l.mu.Lock()
	left := time.Until(l.deadline)
	if l.goal != hold || l.ended {
		l.mu.Unlock()
		return 0
	}
	l.ended = true
	l.timer.Stop()
	l.mu.Unlock()
	l.keeper.remove(l)
	return max(left, 0)
}

func (l *Lease) finish(g goal, delay, linger time.Duration) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ended || l.goal != hold {
		return false
	}
	l.goal, l.delay, l.failures, l.lastErr = g, delay, 0, nil
	if l.keeper.countFinishing() {
		linger = min(linger, Soon)
	}
	if l.busy {
		l.keeper.changes.Flush(0) // The renewal's turn, or its reply, moves this on.
	} else {
		l.enqueue(linger)
	}
	return true
}

func (l *Lease) enqueue(linger time.Duration) {
	l.busy = true
	if l.goal == remove {
		l.keeper.deletes.Add(l, linger)
	} else {
		l.keeper.changes.Add(l, linger)
	}
}

// untilRenewal leaves half a lease for the renewal and its retries.
func (l *Lease) untilRenewal(now time.Time) time.Duration {
	return fault.Ahead(l.deadline.Sub(now) - l.grant.Length/2)
}

// allowance returns the longest visibility that SQS would grant now. It refuses
// what would pass the 12 hours, so leave a margin for the request's journey.
func (l *Lease) allowance(now time.Time) time.Duration {
	return max(l.grant.Requested.Add(MaxVisibility-time.Minute).Sub(now).Truncate(time.Second), 0)
}

// wake runs when a renewal or a retry is due, and at the deadline.
func (l *Lease) wake() {
	wanted := l.holder.Wanted()
	l.mu.Lock()
	now := time.Now()
	switch left := l.deadline.Sub(now); {
	case l.ended, l.busy && l.goal != hold:
	case left <= 0:
		l.unlockAndEnd(l.ranOut())
		return
	case l.goal != hold:
		l.enqueue(Soon)
	default:
		if wanted && !l.busy && l.allowance(now) > left+time.Second {
			l.enqueue(min(left/10, time.Second))
		}
		l.timer.Reset(left)
	}
	l.mu.Unlock()
}

func (l *Lease) ranOut() error {
	if l.lastErr == nil {
		return sqstream.ErrLeaseLost
	}
	return fmt.Errorf("%w: %w", sqstream.ErrLeaseLost, l.lastErr)
}

// unlockAndEnd ends the lease, if nothing else has, and tells its holder.
func (l *Lease) unlockAndEnd(err error) {
	if l.ended {
		l.mu.Unlock()
		return
	}
	l.ended = true
	l.timer.Stop()
	if err != nil && l.goal == remove && (l.uncertain || l.busy) {
		err = fmt.Errorf("%w (%w)", err, ErrUncertain)
	}
	l.mu.Unlock()

	l.keeper.remove(l)
	if l.goal == hold {
		l.holder.Lost(err)
	} else {
		l.holder.Finished(l.goal == remove, err)
	}
}
