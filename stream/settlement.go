package stream

import (
	"context"

	"github.com/sqstream/sqstream"
)

// admit reports whether m may go on. It settles m if its context has ended.
func admit[T any](m *sqstream.Message[T]) bool {
	if ctx := m.Context(); ctx.Err() != nil {
		m.Done(context.Cause(ctx))
	}
	return !m.Settled()
}

// derive returns a message that stands for parent, or nil if parent is settled.
func derive[A, B any](parent *sqstream.Message[A], body B) *sqstream.Message[B] {
	if parent.Settled() {
		return nil
	}
	return sqstream.NewMessage(parent.Context(), body, parent.Metadata, parent.Done)
}

// forward sends m on and reports whether it was taken. If not, m is nil or
// settled. Giving up with m's context lets a stage end although its reader left.
func forward[T any](out chan<- *sqstream.Message[T], m *sqstream.Message[T]) bool {
	if m == nil || !admit(m) {
		return false
	}
	// A waiting reader spares the dearer select, and the context its channel.
	select {
	case out <- m:
		return true
	default:
	}
	select {
	case out <- m:
		return true
	case <-m.Context().Done():
		return admit(m)
	}
}
