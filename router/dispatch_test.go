package router_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/router"
)

func TestHandlersRunInParallelAndFailAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, start := router.New(), time.Now()
		var finished atomic.Int32
		for range 3 {
			handle(r, orders, func(ctx context.Context, _ message) error {
				time.Sleep(time.Second)
				finished.Add(1)
				return ctx.Err()
			})
		}
		handle(r, orders, func(context.Context, message) error { return errBad })
		handle(r, orders, func(context.Context, message) error { panic("boom") })
		handle(r, orders, func(context.Context, message) error { runtime.Goexit(); return nil })
		router.Handle(r, orders, sqstream.JSON[int](), func(context.Context, *sqstream.Message[int]) error { return nil })

		err := dispatch(r, created)
		wantDecodeError(t, err)
		text := fmt.Sprint(err)
		if !errors.Is(err, errBad) || !strings.Contains(text, "boom") || !strings.Contains(text, "Goexit") || errors.Is(err, context.Canceled) {
			t.Errorf("error = %v", err)
		}
		if finished.Load() != 3 || time.Since(start) != time.Second {
			t.Errorf("%d handlers finished in %v", finished.Load(), time.Since(start))
		}
	})
}

func TestOutcomes(t *testing.T) {
	type handlers = []sqstream.Handler[string]
	settle := func(done, result error) sqstream.Handler[string] {
		return func(_ context.Context, m message) error { m.Done(done); return result }
	}
	fail := func(context.Context, message) error { return errBad }
	for name, c := range map[string]struct {
		handlers handlers
		want     error
		acked    bool
	}{
		"returns nil":         {handlers{succeed}, nil, false},
		"acks":                {handlers{settle(nil, nil)}, nil, true},
		"acks, then fails":    {handlers{settle(nil, errBad)}, nil, true},
		"fails, then returns": {handlers{settle(errBad, nil)}, errBad, false},
		"all ack":             {handlers{settle(nil, nil), settle(nil, nil)}, nil, true},
		"one does not ack":    {handlers{succeed, settle(nil, nil)}, nil, false},
		"one acks, one fails": {handlers{settle(nil, nil), fail}, errBad, false},
	} {
		r := router.New()
		for _, h := range c.handlers {
			handle(r, orders, h)
		}
		acked := false
		m := sqstream.NewMessage(t.Context(), created, sqstream.Metadata{}, func(err error) { acked = err == nil })
		if err := r.Dispatch(t.Context(), m); !errors.Is(err, c.want) || acked != c.acked || m.Settled() != c.acked {
			t.Errorf("%s: error %v, acked %v, settled %v", name, err, acked, m.Settled())
		}
	}
}

func TestDoneAfterReturnCountsForNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := router.New()
		handle(r, orders, func(_ context.Context, m message) error {
			time.AfterFunc(time.Second, func() { m.Done(nil) })
			return errBad
		})
		handle(r, orders, func(context.Context, message) error { time.Sleep(time.Minute); return nil })
		if err := dispatch(r, created); !errors.Is(err, errBad) {
			t.Errorf("error = %v", err)
		}
	})
}

func TestEachHandlerOwnsItsMessage(t *testing.T) {
	r, m := router.New(), newMessage(`{"type":"order"}`)
	m.Attributes = map[string]sqstream.Attribute{"a": {Value: "1"}}
	for range 4 {
		router.Handle(r, orders, sqstream.JSON[map[string]string](), func(_ context.Context, own *sqstream.Message[map[string]string]) error {
			if len(own.Body) != 1 || len(own.Attributes) != 1 || own.ID != "m1" || own.ReceiptHandle != "" {
				t.Errorf("message = %+v", own)
			}
			clear(own.Body)
			clear(own.Attributes)
			return nil
		})
	}
	if err := r.Dispatch(t.Context(), m); err != nil || len(m.Attributes) != 1 {
		t.Errorf("error %v, attributes %v", err, m.Attributes)
	}
}

func TestLoneHandlerKeepsTheReceiptHandleAndContexts(t *testing.T) {
	r := router.New()
	handle(r, orders, func(ctx context.Context, m message) error {
		if m.ReceiptHandle != "handle" || ctx != t.Context() || m.Context() != context.Background() {
			return errBad
		}
		return nil
	})
	if err := r.Dispatch(t.Context(), newMessage(created)); err != nil {
		t.Error(err)
	}
}

func TestEndedMessageIsNotStarted(t *testing.T) {
	r := router.New()
	handle(r, orders, succeed)
	lost, lose := context.WithCancelCause(t.Context())
	lose(sqstream.ErrLeaseLost)
	for _, err := range []error{
		r.Dispatch(lost, newMessage(created)),
		r.Dispatch(t.Context(), sqstream.NewMessage(lost, created, sqstream.Metadata{}, nil)),
	} {
		if !errors.Is(err, sqstream.ErrLeaseLost) {
			t.Errorf("error = %v", err)
		}
	}
}
