// Package hook holds the four moments at which the packages under ext/ step into
// a message's life.
package hook

import (
	"context"
	"errors"
	"slices"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/internal/queue"
)

// Hooks is one extension. Any field may be nil. The functions are called
// concurrently, with no lock held.
type Hooks struct {
	// Name is that of the option, which a client takes only once.
	Name string

	// BeforeSend runs in the caller's goroutine, after encoding and before
	// validation. It may change m. If it returns a function, that gets the result.
	// Moved and re-sent messages go out as they came, without it.
	//
	// Hooks marked Late run after the others.
	BeforeSend func(ctx context.Context, m *Send) (sent func(sqstream.Sent), err error)
	Late       bool

	// BeforeDecode runs under lease, and returns the text to decode in place of
	// body. Its error becomes the cause of a DecodeError. ctx ends when the lease is
	// lost or the consumer stops. meta must not be changed.
	BeforeDecode func(ctx context.Context, meta *sqstream.Metadata, body string) (string, error)

	// HandOver returns the context of a message that is about to be handed over,
	// derived from ctx. If it returns a function, that gets the outcome, once, and
	// must not block; the outcome is ErrUntaken if a stream's reader never took it.
	HandOver func(ctx context.Context, meta *sqstream.Metadata) (_ context.Context, settled func(error))

	// AfterDelete runs once SQS has confirmed a delete, except that of a dequeued
	// value that nobody took. It may block until ctx ends,
	// and Close waits for it. Its error is reported.
	AfterDelete func(ctx context.Context, meta *sqstream.Metadata, reason Reason) error
}

// Send is a message on its way through the BeforeSend hooks.
type Send struct {
	// Outgoing has its own copy of the attribute map, or nil.
	*sqstream.Outgoing[string]
	Queue *queue.Queue
	// Spare names the attributes that hooks added and that the message can do
	// without, the most useful first. A later hook may drop them to make room.
	Spare []string
	// Store, if a hook sets it, has to succeed before the message is sent. It is for
	// slow work: those of one bulk call run side by side, and Close can end them. It
	// does not run for a message that has failed already.
	Store func(context.Context) error
}

// Fits reports whether the queue takes a message of size bytes. It waits for the
// queue's settings only if they can change the answer.
func (m *Send) Fits(ctx context.Context, size int) bool {
	return size <= queue.MinMessageSize || size <= queue.MaxMessageSize && size <= m.Queue.AwaitSettings(ctx).MaxMessageSize
}

// Sort puts hooks in the order in which they run.
func Sort(hooks []Hooks) {
	early := slices.DeleteFunc(slices.Clone(hooks), func(h Hooks) bool { return h.Late })
	late := slices.DeleteFunc(slices.Clone(hooks), func(h Hooks) bool { return !h.Late })
	copy(hooks, append(early, late...))
}

// Reason is why a message was deleted.
type Reason int

const (
	// Consumed means that it succeeded, or that a reader took it from a Dequeue.
	Consumed Reason = iota
	// Moved means that a copy of it lives on.
	Moved
	// Discarded means that it failed under ack.Always.
	Discarded
)

// ErrUntaken is the outcome of a message that was offered and given back at a stop.
var ErrUntaken = errors.New("the stream ended before its reader took the message")

// ErrUnacked is the outcome of a message that its handler chose not to ack.
var ErrUnacked = errors.New("the handler did not ack it")
