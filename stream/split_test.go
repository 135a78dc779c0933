package stream_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/ack"
	"github.com/sqstream/sqstream/stream"
)

func TestWholeWaitsForEveryPartAndJoinsTheirErrors(t *testing.T) {
	l := new(ledger)
	parts := drain(stream.Split(feed(track(t.Context(), l, 0, []int{7, 8, 9}))))
	wantBodies(t, parts, 7, 8, 9)
	if parts[0].ReceiptHandle != "" {
		t.Error("a part has a receipt handle")
	}
	parts[2].Done(sqstream.Permanent(errBad))
	parts[0].Done(sqstream.RetryAfter(time.Minute, nil))
	parts[0].Done(nil)
	if got := l.of(0); got != nil {
		t.Fatalf("settled with %v while a part was open", got)
	}
	parts[1].Done(nil)
	l.want(t, errBad)
	got := ack.OnSuccess.Decide(ack.Outcome{Err: errors.Join(l.of(0)...), CanDeadLetter: true})
	if got != (ack.Decision{Action: ack.Retry, Delay: time.Minute}) {
		t.Errorf("decision = %v", got)
	}
}

func TestEmptyWholeIsAcked(t *testing.T) {
	l := new(ledger)
	wantBodies(t, drain(stream.Split(feed(track(t.Context(), l, 0, []int{})))))
	l.want(t, nil)
}

func TestWholeFailsIfItsContextEndsBetweenParts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := new(ledger)
		ctx, lose := context.WithCancelCause(t.Context())
		out := stream.Split(feed(track(ctx, l, 0, []int{1, 2, 3})))
		first := <-out
		lose(sqstream.ErrLeaseLost)
		synctest.Wait()
		wantBodies(t, drain(out))
		if got := l.of(0); got != nil {
			t.Fatalf("settled with %v while a part was open", got)
		}
		first.Done(nil)
		l.want(t, sqstream.ErrLeaseLost)
	})
}
