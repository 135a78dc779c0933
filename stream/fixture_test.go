package stream_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/sqstream/sqstream"
)

type message = *sqstream.Message[int]

var errBad = errors.New("bad")

// ledger makes source messages and records their outcomes.
type ledger struct {
	mu       sync.Mutex
	outcomes map[int][]error
}

func track[T any](ctx context.Context, l *ledger, id int, body T) *sqstream.Message[T] {
	meta := sqstream.Metadata{ID: strconv.Itoa(id), ReceiptHandle: "handle"}
	return sqstream.NewMessage(ctx, body, meta, func(err error) {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.outcomes == nil {
			l.outcomes = map[int][]error{}
		}
		l.outcomes[id] = append(l.outcomes[id], err)
	})
}

// numbers returns the messages 0 to n-1.
func (l *ledger) numbers(n int) (msgs []message) {
	for i := range n {
		msgs = append(msgs, track(context.Background(), l, i, i))
	}
	return msgs
}

func (l *ledger) of(id int) []error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.outcomes[id])
}

// want checks that each message i was settled once, with outcomes[i].
func (l *ledger) want(t *testing.T, outcomes ...error) {
	t.Helper()
	for id, want := range outcomes {
		if got := l.of(id); len(got) != 1 || !errors.Is(got[0], want) {
			t.Errorf("message %d was settled with %v, want once with %v", id, got, want)
		}
	}
}

func feed[T any](msgs ...*sqstream.Message[T]) <-chan *sqstream.Message[T] {
	in := make(chan *sqstream.Message[T])
	go func() {
		defer close(in)
		for _, m := range msgs {
			in <- m
		}
	}()
	return in
}

func drain[T any](in <-chan *sqstream.Message[T]) (msgs []*sqstream.Message[T]) {
	for m := range in {
		msgs = append(msgs, m)
	}
	return msgs
}

func ackAll[T any](in <-chan *sqstream.Message[T]) {
	for m := range in {
		m.Done(nil)
	}
}

func bodies[T any](msgs []*sqstream.Message[T]) (all []T) {
	for _, m := range msgs {
		all = append(all, m.Body)
	}
	return all
}

func wantBodies(t *testing.T, msgs []message, want ...int) {
	t.Helper()
	if got := bodies(msgs); !slices.Equal(got, want) {
		t.Errorf("bodies = %v, want %v", got, want)
	}
}

func identity(_ context.Context, m message) (int, error) { return m.Body, nil }

func identities(_ context.Context, b []message) ([]int, error) { return bodies(b), nil }
