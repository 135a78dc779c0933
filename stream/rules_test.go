package stream_test

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/stream"
)

// callers runs each stage that takes a function to its end, with one worker and
// batches of one, and has the function call f.
var callers = map[string]func(in <-chan message, f func(message)){
	"Map": func(in <-chan message, f func(message)) {
		ackAll(stream.Map(in, 1, func(_ context.Context, m message) (int, error) { f(m); return 0, nil }))
	},
	"Filter": func(in <-chan message, f func(message)) {
		ackAll(stream.Filter(in, func(m message) bool { f(m); return true }))
	},
	"ForEach": func(in <-chan message, f func(message)) {
		stream.ForEach(in, 1, func(_ context.Context, m message) error { f(m); return nil })
	},
	"MapBatch": func(in <-chan message, f func(message)) {
		ackAll(stream.MapBatch(in, 1, time.Hour, 1, func(_ context.Context, b []message) ([]int, error) { f(b[0]); return []int{0}, nil }))
	},
	"ForEachBatch": func(in <-chan message, f func(message)) {
		stream.ForEachBatch(in, 1, time.Hour, 1, func(_ context.Context, b []message) error { f(b[0]); return nil })
	},
}

// relays holds each stage that has an output, set up to change nothing.
var relays = map[string]func(<-chan message) <-chan message{
	"Map":      func(in <-chan message) <-chan message { return stream.Map(in, 1, identity) },
	"MapBatch": func(in <-chan message) <-chan message { return stream.MapBatch(in, 2, time.Second, 1, identities) },
	"Merge":    func(in <-chan message) <-chan message { return stream.Merge(in) },
	"Filter": func(in <-chan message) <-chan message {
		return stream.Filter(in, func(message) bool { return true })
	},
	"Split": func(in <-chan message) <-chan message {
		return stream.Split(stream.Map(in, 1, func(_ context.Context, m message) ([]int, error) { return []int{m.Body}, nil }))
	},
}

func eachStage[S any](t *testing.T, stages map[string]S, test func(*testing.T, S, *ledger)) {
	for name, stage := range stages {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { test(t, stage, new(ledger)) })
		})
	}
}

func TestPanicAndGoexitFailOneMessage(t *testing.T) {
	eachStage(t, callers, func(t *testing.T, run func(<-chan message, func(message)), l *ledger) {
		run(feed(l.numbers(3)...), func(m message) {
			switch m.Body {
			case 0:
				panic("boom")
			case 1:
				runtime.Goexit()
			}
		})
		for id, want := range []string{"boom", "Goexit", "[<nil>]"} {
			if got := fmt.Sprint(l.of(id)); !strings.Contains(got, want) {
				t.Errorf("message %d was settled with %s, want %s", id, got, want)
			}
		}
	})
}

func TestEndedOrSettledMessagesAreNotStarted(t *testing.T) {
	eachStage(t, callers, func(t *testing.T, run func(<-chan message, func(message)), l *ledger) {
		lost, lose := context.WithCancelCause(t.Context())
		lose(sqstream.ErrLeaseLost)
		msgs := l.numbers(3)
		msgs[0] = track(lost, l, 0, 0)
		msgs[1].Done(errBad)
		var started []message
		run(feed(msgs...), func(m message) { started = append(started, m) })
		wantBodies(t, started, 2)
		l.want(t, sqstream.ErrLeaseLost, errBad, nil)
	})
}

func TestBusyStageReadsNothing(t *testing.T) {
	eachStage(t, callers, func(t *testing.T, run func(<-chan message, func(message)), l *ledger) {
		in, proceed := make(chan message, 3), make(chan struct{})
		for _, m := range l.numbers(3) {
			in <- m
		}
		close(in)
		go run(in, func(message) { <-proceed })
		synctest.Wait()
		if len(in) != 2 {
			t.Errorf("the stage read %d messages, want 1", 3-len(in))
		}
		close(proceed)
	})
}

func TestOutputsCarryOrderMetadataAndSettlement(t *testing.T) {
	eachStage(t, relays, func(t *testing.T, relay func(<-chan message) <-chan message, l *ledger) {
		out := relay(feed(track(t.Context(), l, 0, 0), track(t.Context(), l, 1, 1)))
		msgs := drain(out)
		wantBodies(t, msgs, 0, 1)
		if cap(out) != 0 || msgs[1].ID != "1" || msgs[1].Context() != t.Context() || l.of(0) != nil {
			t.Errorf("buffer %d, message %+v, early outcomes %v", cap(out), msgs[1], l.of(0))
		}
		msgs[0].Done(nil)
		msgs[1].Done(errBad)
		l.want(t, nil, errBad)
	})
}

func TestAbandonedStageEndsWithItsMessages(t *testing.T) {
	eachStage(t, relays, func(t *testing.T, relay func(<-chan message) <-chan message, l *ledger) {
		ctx, cancel := context.WithTimeoutCause(t.Context(), time.Minute, errBad)
		defer cancel()
		relay(feed(track(ctx, l, 0, 0), track(ctx, l, 1, 1), track(ctx, l, 2, 2)))
		time.Sleep(time.Hour)
		l.want(t, errBad, errBad, errBad)
	})
}

func TestOnlyTheReaderKeepsASettlementReachable(t *testing.T) {
	eachStage(t, relays, func(t *testing.T, relay func(<-chan message) <-chan message, l *ledger) {
		in := make(chan message)
		out := relay(in)
		refs := make(chan weak.Pointer[[]error], 1)
		go func() {
			outcomes := new([]error)
			refs <- weak.Make(outcomes)
			in <- sqstream.NewMessage(t.Context(), 0, sqstream.Metadata{}, func(err error) { *outcomes = append(*outcomes, err) })
			if strings.HasSuffix(t.Name(), "MapBatch") {
				in <- l.numbers(1)[0] // A second member keeps the batch under way.
			}
		}()
		ref, held := <-refs, <-out
		synctest.Wait()
		runtime.GC()
		if ref.Value() == nil {
			t.Error("the settlement was collected while the reader held the message")
		}
		runtime.KeepAlive(held)
		runtime.GC()
		if ref.Value() != nil {
			t.Error("the stage keeps a dropped message reachable")
		}
		close(in)
		ackAll(out)
	})
}

func TestSelfSettledMessagesGoNoFurther(t *testing.T) {
	settleFirst := func(m message) {
		if m.Body == 0 {
			m.Done(errBad)
		}
	}
	stages := map[string]func(<-chan message) <-chan message{
		"Map": func(in <-chan message) <-chan message {
			return stream.Map(in, 1, func(_ context.Context, m message) (int, error) { settleFirst(m); return m.Body, nil })
		},
		"Filter": func(in <-chan message) <-chan message {
			return stream.Filter(in, func(m message) bool { settleFirst(m); return true })
		},
		"MapBatch": func(in <-chan message) <-chan message {
			return stream.MapBatch(in, 2, time.Hour, 1, func(_ context.Context, b []message) ([]int, error) { settleFirst(b[0]); return bodies(b), nil })
		},
	}
	eachStage(t, stages, func(t *testing.T, stage func(<-chan message) <-chan message, l *ledger) {
		wantBodies(t, drain(stage(feed(l.numbers(2)...))), 1)
		l.want(t, errBad)
	})
}

func TestWorkersRunInParallelUpToTheLimit(t *testing.T) {
	nap := func(context.Context, message) (int, error) { time.Sleep(time.Second); return 0, nil }
	stages := map[string]func(<-chan message){
		"Map": func(in <-chan message) { ackAll(stream.Map(in, 4, nap)) },
		"ForEach": func(in <-chan message) {
			stream.ForEach(in, 4, func(ctx context.Context, m message) error { _, err := nap(ctx, m); return err })
		},
		"MapBatch": func(in <-chan message) {
			ackAll(stream.MapBatch(in, 2, time.Hour, 2, func(_ context.Context, b []message) ([]int, error) { time.Sleep(time.Second); return bodies(b), nil }))
		},
		"ForEachBatch": func(in <-chan message) {
			stream.ForEachBatch(in, 2, time.Hour, 2, func(context.Context, []message) error { time.Sleep(time.Second); return nil })
		},
	}
	eachStage(t, stages, func(t *testing.T, run func(<-chan message), l *ledger) {
		start := time.Now()
		run(feed(l.numbers(12)...))
		if took := time.Since(start); took != 3*time.Second {
			t.Errorf("12 messages, four at a time, took %v", took)
		}
	})
}

func TestGroupsStayInOrderBehindAGatedSource(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const groups, each = 5, 20
		var sources []<-chan message
		for g := range groups {
			source, next := make(chan message), make(chan struct{}, 1)
			sources = append(sources, source)
			go func() {
				defer close(source)
				for i := range each {
					source <- sqstream.NewMessage(t.Context(), g*each+i, sqstream.Metadata{}, func(error) { next <- struct{}{} })
					<-next
				}
			}()
		}
		shuffled := stream.Map(stream.Merge(sources...), 8, func(_ context.Context, m message) (int, error) {
			time.Sleep(time.Duration(m.Body*7919%13) * time.Millisecond)
			return m.Body, nil
		})
		var stored [groups]atomic.Int64
		stream.ForEachBatch(shuffled, 3, 5*time.Millisecond, 4, func(_ context.Context, b []message) error {
			for _, m := range slices.Backward(b) {
				if before := stored[m.Body/each].Add(1) - 1; int(before) != m.Body%each {
					t.Errorf("message %d came after %d of its group", m.Body, before)
				}
			}
			return nil
		})
	})
}

func TestBadLimitsPanicAtTheCall(t *testing.T) {
	for want, call := range map[string]func(){
		"Map: workers is 0":          func() { stream.Map(nil, 0, identity) },
		"ForEach: workers is -1":     func() { stream.ForEach[int](nil, -1, nil) },
		"MapBatch: size is 0":        func() { stream.MapBatch(nil, 0, 0, 1, identities) },
		"MapBatch: workers is 0":     func() { stream.MapBatch(nil, 1, 0, 0, identities) },
		"ForEachBatch: size is 0":    func() { stream.ForEachBatch[int](nil, 0, 0, 1, nil) },
		"ForEachBatch: workers is 0": func() { stream.ForEachBatch[int](nil, 1, 0, 0, nil) },
	} {
		t.Run(want, func(t *testing.T) {
			defer func() {
				if got := recover(); got != "stream."+want+"; pass 1 or more" {
					t.Errorf("panic = %v", got)
				}
			}()
			call()
		})
	}
}
