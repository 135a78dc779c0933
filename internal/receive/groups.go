package receive

import (
	"slices"
	"time"

	"github.com/sqstream/sqstream/internal/lease"
)

// followDelay is how long after a failed message its successors return. The retry
// then comes alone, and they do not spend a receive on it.
const followDelay = time.Second

// group is the held messages of one FIFO group. Only the head may be handed over.
type group struct {
	head       *delivery
	successors []*delivery
}

// enqueue makes d ready, or puts it behind the held messages of its group.
func (s *session) enqueue(d *delivery) {
	if s.groups != nil {
		if d.group = s.groups[d.meta.GroupID]; d.group != nil {
			d.group.successors = append(d.group.successors, d)
			return
		}
		d.group = &group{head: d}
		s.groups[d.meta.GroupID] = d.group
	}
	s.ready = append(s.ready, d)
}

// pass lets d's group go on, as soon as d's worker has returned.
func (d *delivery) pass() {
	d.passed = true
	s, g := d.session, d.group
	if g == nil || d.job != nil {
		return
	}
	d.group = nil
	if len(g.successors) == 0 || s.halted {
		delete(s.groups, d.meta.GroupID)
		return
	}
	g.head, g.successors = g.successors[0], g.successors[1:]
	// To the front: SQS holds the rest of the group back until this run is done.
	s.ready = slices.Insert(s.ready, 0, g.head)
}

// block takes d, which did not succeed and returns after delay, out of its group.
// The messages that were to follow it go back to SQS, which keeps them behind it.
func (d *delivery) block(delay time.Duration) {
	g := d.group
	if g == nil || d.passed {
		return
	}
	at := slices.Index(g.successors, d) // -1 for the head
	for _, next := range slices.Backward(g.successors[at+1:]) {
		next.group = nil
		if next.state == waiting {
			next.release(delay+followDelay, lease.Soon)
		}
	}
	g.successors = g.successors[:max(at, 0)]
	if g.head == d {
		d.pass()
	} else {
		d.group = nil
	}
}

// lastOfGroup reports whether SQS may be holding messages back until d is deleted.
func (d *delivery) lastOfGroup() bool {
	return d.session.Queue.FIFO && (d.group == nil || len(d.group.successors) == 0)
}

// successorAtLimit reports whether giving d's successors back would dead-letter one
// that has never run.
func (d *delivery) successorAtLimit(maxReceiveCount int) bool {
	return d.group != nil && !d.passed && slices.ContainsFunc(d.group.successors, func(next *delivery) bool {
		return next.state == waiting && next.meta.ReceiveCount >= maxReceiveCount
	})
}
