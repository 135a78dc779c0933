package stream_test

import (
	"context"
	"math/rand/v2"
	"runtime"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/stream"
)

// model drives a random pipeline, and keeps its own account of each source
// message. Every body is the number of its source.
type model struct {
	mu      sync.Mutex
	rng     *rand.Rand
	owed    map[int]int  // descendants that have neither succeeded nor been filtered out
	failed  map[int]bool // a descendant failed
	cancels map[int]context.CancelCauseFunc
}

func (p *model) roll(n int) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.rng.IntN(n)
}

func (p *model) owe(m message, n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.owed[m.Body] += n
}

func (p *model) fail(msgs ...message) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, m := range msgs {
		p.failed[m.Body] = p.failed[m.Body] || !m.Settled()
	}
}

// work takes some time, may settle members or end their contexts, and may fail
// in any of the three ways.
func (p *model) work(msgs ...message) error {
	time.Sleep(time.Duration(p.roll(4)) * time.Millisecond)
	for _, m := range msgs {
		switch p.roll(50) {
		case 0:
			p.fail(m)
			m.Done(errBad)
		case 1:
			p.succeed(m)
			m.Done(nil)
		case 2:
			p.cancels[m.Body](sqstream.ErrLeaseLost)
		}
	}
	how := p.roll(60)
	if how > 2 {
		return nil
	}
	p.fail(msgs...)
	switch how {
	case 0:
		panic("boom")
	case 1:
		runtime.Goexit()
	}
	return errBad
}

func (p *model) succeed(msgs ...message) {
	for _, m := range msgs {
		if !m.Settled() {
			p.owe(m, -1)
		}
	}
}

func (p *model) stage(in <-chan message, choose *rand.Rand) <-chan message {
	workers := 1 + choose.IntN(4)
	switch choose.IntN(5) {
	case 0:
		return stream.Map(in, workers, func(_ context.Context, m message) (int, error) { return m.Body, p.work(m) })
	case 1:
		return stream.Filter(in, func(m message) bool {
			if err := p.work(m); err != nil {
				panic(err)
			}
			keep := p.roll(5) > 0
			if !keep {
				p.succeed(m)
			}
			return keep
		})
	case 2:
		return stream.Split(stream.Map(in, workers, func(_ context.Context, m message) (parts []int, _ error) {
			for range p.roll(4) {
				parts = append(parts, m.Body)
			}
			p.owe(m, len(parts)-1)
			return parts, nil
		}))
	case 3:
		return stream.MapBatch(in, 1+choose.IntN(6), 2*time.Millisecond, workers, func(_ context.Context, b []message) ([]int, error) {
			if p.roll(30) == 0 {
				p.fail(b...)
				return nil, nil
			}
			return bodies(b), p.work(b...)
		})
	default:
		return stream.Merge(p.stage(in, choose), stream.Map(in, workers, identity))
	}
}

func (p *model) sink(in <-chan message, choose *rand.Rand) {
	store := func(_ context.Context, b []message) error {
		err := p.work(b...)
		if err == nil {
			p.succeed(b...)
		}
		return err
	}
	if workers := 1 + choose.IntN(4); choose.IntN(2) == 0 {
		stream.ForEachBatch(in, 1+choose.IntN(6), 2*time.Millisecond, workers, store)
	} else {
		stream.ForEach(in, workers, func(ctx context.Context, m message) error { return store(ctx, []message{m}) })
	}
}

func TestRandomPipelinesSettleOnceAndAckOnlySuccesses(t *testing.T) {
	const sources = 30
	for seed := range uint64(200) {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := &model{
					rng:  rand.New(rand.NewPCG(seed, 1)),
					owed: map[int]int{}, failed: map[int]bool{}, cancels: map[int]context.CancelCauseFunc{},
				}
				l := new(ledger)
				var msgs []message
				for id := range sources {
					ctx, cancel := context.WithCancelCause(t.Context())
					p.owed[id], p.cancels[id] = 1, cancel
					// The account must be clear at the moment of the ack, not merely in the end.
					record := track(ctx, l, id, id).Done
					msgs = append(msgs, sqstream.NewMessage(ctx, id, sqstream.Metadata{}, func(err error) {
						p.mu.Lock()
						defer p.mu.Unlock()
						if err == nil && (p.owed[id] != 0 || p.failed[id]) {
							t.Errorf("message %d was acked: %d descendants open, failed %v", id, p.owed[id], p.failed[id])
						}
						record(err)
					}))
				}

				choose, out := rand.New(rand.NewPCG(seed, 2)), feed(msgs...)
				for range choose.IntN(6) {
					out = p.stage(out, choose)
				}
				p.sink(out, choose)

				for id, m := range msgs {
					switch got := l.of(id); {
					case len(got) != 1:
						t.Errorf("message %d was settled with %v", id, got)
					case got[0] == nil && (p.owed[id] != 0 || p.failed[id]):
						t.Errorf("work on message %d went on after its ack", id)
					case got[0] != nil && !p.failed[id] && m.Context().Err() == nil:
						t.Errorf("message %d failed without a cause: %v", id, got[0])
					}
				}
			})
		})
	}
}
