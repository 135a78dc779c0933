// Package work describes what a run asks of a contestant, and checks that it
// was done.
package work

import (
	"math"
	"time"
)

// Kind says what a run does to its queue, and so when its clock stops.
type Kind int

const (
	// Drain empties a preloaded queue. It ends at the last delete.
	Drain Kind = iota
	// Follow consumes messages as they arrive. It ends at the last delete.
	Follow
	// Fill sends to an empty queue. It ends when the last message is stored.
	Fill
	// Inspect looks at a preloaded queue. It ends when the contestant returns.
	Inspect
	// Idle polls an empty queue. It ends after the load's Span.
	Idle
)

// Load is the work of one run.
type Load struct {
	Kind      Kind
	Records   int           // one to a message, unless Packed
	Size      int           // of one record, in bytes
	Packed    bool          // messages are arrays of records that fill a billing unit
	Groups    int           // above zero, the queue is FIFO and groups take turns
	Workers   int           // handlers or senders at a time
	Delay     time.Duration // that a handler sleeps
	RoundTrip time.Duration // before jitter
	PerSecond int           // arrivals, under Follow
	Span      time.Duration // watched, under Idle
}

// Scaled returns l with its length multiplied by factor.
func (l Load) Scaled(factor float64) Load {
	l.Records = int(math.Ceil(float64(l.Records) * factor))
	l.Span = time.Duration(float64(l.Span) * factor)
	return l
}

// PerMessage returns the number of records in a full message.
func (l Load) PerMessage() int {
	const billingUnit = 64 << 10
	if !l.Packed {
		return 1
	}
	// An array has an opening bracket, and a comma or a bracket after each record.
	return max(1, (billingUnit-1)/(l.Size+1))
}

// Messages returns the number of messages that hold the records.
func (l Load) Messages() int {
	return (l.Records + l.PerMessage() - 1) / l.PerMessage()
}

// Remaining returns the number of messages in the queue after a correct run.
func (l Load) Remaining() int {
	if l.Kind == Fill || l.Kind == Inspect {
		return l.Messages()
	}
	return 0
}
