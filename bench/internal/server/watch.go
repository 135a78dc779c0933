package server

import (
	"errors"
	"time"

	"github.com/sqstream/sqstream/bench/internal/work"
)

// resolution is how late the end of a run may be noticed. Looking this often
// costs far less than having sqstest describe or record every request.
const resolution = time.Millisecond

var errClosed = errors.New("the queue was closed before the run ended")

func (q *queue) watch() (Finish, error) {
	switch q.load.Kind {
	case work.Idle:
		return q.watchIdle()
	case work.Follow:
		if !q.arrive() {
			return Finish{}, errClosed
		}
	}
	if !q.await(func() bool { return q.held() == q.load.Remaining() }) {
		return Finish{}, errClosed
	}
	return q.finish(), nil
}

// arrive puts the messages at even intervals, once the consumer is listening.
func (q *queue) arrive() bool {
	if !q.await(q.polled) {
		return false
	}
	start, interval := time.Now(), time.Second/time.Duration(q.load.PerSecond)
	for i := range q.load.Messages() {
		if !q.sleep(time.Until(start.Add(time.Duration(i) * interval))) {
			return false
		}
		q.template.PlacedAt = time.Now().UnixMicro()
		q.put(i)
	}
	return true
}

// watchIdle bills only the span. That begins a little after the first poll,
// which leaves out start-up and keeps both of its ends clear of a poll's.
func (q *queue) watchIdle() (Finish, error) {
	if !q.await(q.polled) || !q.sleep(q.load.Span/8) {
		return Finish{}, errClosed
	}
	before := q.finish()
	if !q.sleep(q.load.Span) {
		return Finish{}, errClosed
	}
	after := q.finish()
	after.Billed -= before.Billed
	return after, nil
}

func (q *queue) finish() Finish { return Finish{At: time.Now(), Billed: q.sqs.Usage().Billed} }

func (q *queue) polled() bool { return q.sqs.Depth(q.addr.QueueURL).Polls > 0 }

// await blocks until done is true, and reports false if q is closed first.
func (q *queue) await(done func() bool) bool {
	for !done() {
		if !q.sleep(resolution) {
			return false
		}
	}
	return true
}

// sleep reports false if q is closed first.
func (q *queue) sleep(d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-q.closed:
		return false
	}
}
