package receive

import (
	"context"
	"time"
)

const (
	// shortWait is the shortest poll: the SDK cannot send a wait of zero.
	shortWait = time.Second
	// Up to serialRead messages are read one reply after another, unless there is reason
	// to expect plenty. Parallel polls are faster, but those that find the queue dry hold
	// the caller up for shortWait.
	serialRead = 10 * maxBatch
)

// quota ends a session once it has enough messages, or the queue has no more.
type quota struct {
	left     int
	deadline time.Time // for starting a poll
	peeking  bool
	begun    time.Time
	// eager says that plenty is expected, so that the first polls are many and short.
	eager bool
	// What the replies have shown so far: a message, an empty reply, the end of the queue.
	got, missed, dry bool
}

func (q *quota) demand(asked int) int {
	if q.dry || asked > 0 && !q.got && q.missed {
		return 0
	}
	return min(q.left-asked, maxBatch)
}

func (q *quota) short() bool { return q.got || q.peeking || q.eager }

// wait returns the length of the next poll. Only the first message is waited for
// long, and no longer than the caller will, since the poll would outlive it.
func (q *quota) wait(ctx context.Context) time.Duration {
	if q.short() {
		return shortWait
	}
	wait := time.Until(q.deadline)
	if deadline, ok := ctx.Deadline(); ok {
		wait = min(wait, time.Until(deadline)+time.Millisecond)
	}
	return max(wait, shortWait)
}

func (q *quota) observe(asked, got, others int) {
	q.left -= got
	q.got = q.got || got > 0
	if q.eager && !q.got {
		// Once the last short poll is back with nothing, a long one takes over.
		q.eager, q.missed, q.dry = others > 0, true, !q.lasts(0)
		return
	}
	more := got == asked || q.peeking && got > 0 && time.Since(q.begun) < shortWait
	q.dry = q.dry || !more || !q.lasts(0)
}

func (q *quota) lasts(d time.Duration) bool { return time.Until(q.deadline) > d }

// over is asked when nothing is under way. If there is a message by then, the
// keeper has no room for more.
func (q *quota) over() bool { return q.dry || q.got || !q.lasts(0) }
