package stream_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/stream"
)

func TestBatchesFillFromABacklogWithoutWaiting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, sizes := time.Now(), make(chan int, 1200)
		stream.ForEachBatch(feed(new(ledger).numbers(1200)...), 500, time.Hour, 4, func(_ context.Context, b []message) error {
			sizes <- len(b)
			return nil
		})
		got := []int{<-sizes, <-sizes, <-sizes}
		if slices.Sort(got); !slices.Equal(got, []int{200, 500, 500}) || time.Since(start) != 0 {
			t.Errorf("batches of %v after %v", got, time.Since(start))
		}
	})
}

func TestBatchIsCutWithinAfterItsFirst(t *testing.T) {
	for within, want := range map[time.Duration]string{
		2500 * time.Millisecond: "[0 1 2]@3.5s [3 4]@5s ",
		0:                       "[0]@1s [1]@2s [2]@3s [3]@4s [4]@5s ",
	} {
		synctest.Test(t, func(t *testing.T) {
			trickle := stream.Filter(feed(new(ledger).numbers(5)...), func(message) bool { time.Sleep(time.Second); return true })
			start, got := time.Now(), ""
			stream.ForEachBatch(trickle, math.MaxInt, within, 1, func(_ context.Context, b []message) error {
				got += fmt.Sprintf("%v@%v ", bodies(b), time.Since(start))
				return nil
			})
			if got != want {
				t.Errorf("within %v: %s, want %s", within, got, want)
			}
		})
	}
}

func TestMemberLostWhileWaitingIsLeftOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, in := new(ledger), make(chan message)
		go func() {
			defer close(in)
			for _, ids := range [][]int{{0, 1}, {2}} {
				lost, lose := context.WithCancelCause(t.Context())
				in <- track(lost, l, ids[0], ids[0])
				for _, id := range ids[1:] {
					in <- track(t.Context(), l, id, id)
				}
				time.Sleep(time.Second)
				lose(sqstream.ErrLeaseLost)
				time.Sleep(time.Hour)
			}
		}()
		stream.ForEachBatch(in, 10, time.Minute, 1, func(_ context.Context, b []message) error {
			wantBodies(t, b, 1)
			return nil
		})
		l.want(t, sqstream.ErrLeaseLost, nil, sqstream.ErrLeaseLost)
	})
}

func TestBatchContextEndsWithItsLastMember(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		type key struct{}
		l, start := new(ledger), time.Now()
		var msgs []message
		for i, life := range []time.Duration{time.Second, time.Minute, 2 * time.Second} {
			ctx, cancel := context.WithTimeoutCause(context.WithValue(t.Context(), key{}, i), life, errBad)
			defer cancel()
			msgs = append(msgs, track(ctx, l, i, i))
		}
		stream.ForEachBatch(feed(msgs...), 3, time.Hour, 1, func(ctx context.Context, b []message) error {
			b[0].Done(nil)
			<-ctx.Done()
			if time.Since(start) != time.Minute || ctx.Value(key{}) != 0 {
				t.Errorf("ended after %v, with the value %v", time.Since(start), ctx.Value(key{}))
			}
			return context.Cause(ctx)
		})
		l.want(t, nil, errBad, errBad)
	})
}

func TestOneBadMemberFailsAloneEvenIfTheSliceIsOverwritten(t *testing.T) {
	l := new(ledger)
	stream.ForEachBatch(feed(l.numbers(3)...), 3, time.Hour, 1, func(_ context.Context, b []message) error {
		b[1].Done(errBad)
		clear(b)
		return nil
	})
	l.want(t, nil, errBad, nil)
}

func TestMapBatchPairsResultsWithTheirMembers(t *testing.T) {
	for name, f := range map[string]func([]message) []int{
		"untouched":   bodies[int],
		"reordered":   func(b []message) []int { slices.Reverse(b); return bodies(b) },
		"cleared":     func(b []message) []int { defer clear(b); return bodies(b) },
		"overwritten": func(b []message) []int { results := bodies(b); b[0] = b[2]; return results },
	} {
		out := drain(stream.MapBatch(feed(new(ledger).numbers(3)...), 3, time.Hour, 1, func(_ context.Context, b []message) ([]int, error) {
			return f(b), nil
		}))
		if got := bodies(out); !slices.Equal(slices.Sorted(slices.Values(got)), []int{0, 1, 2}) {
			t.Errorf("%s: results %v", name, got)
		}
		for _, m := range out {
			if m.ID != strconv.Itoa(m.Body) {
				t.Errorf("%s: message %s got result %d", name, m.ID, m.Body)
			}
		}
	}
}

func TestMapBatchFailsAsAWhole(t *testing.T) {
	for _, c := range []struct {
		results int
		err     error
		want    string
	}{{0, nil, "0 results for 2"}, {1, nil, "1 results for 2"}, {3, nil, "3 results for 2"}, {2, errors.New("down"), "down"}} {
		l := new(ledger)
		wantBodies(t, drain(stream.MapBatch(feed(l.numbers(2)...), 2, time.Hour, 1, func(context.Context, []message) ([]int, error) {
			return make([]int, c.results), c.err
		})))
		for id := range 2 {
			if got := fmt.Sprint(l.of(id)); !strings.Contains(got, c.want) {
				t.Errorf("message %d was settled with %s, want %q", id, got, c.want)
			}
		}
	}
}
