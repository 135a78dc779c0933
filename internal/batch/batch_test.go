package batch_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sqstream/sqstream/internal/batch"
)

// recorder notes each batch's size and start, and takes 10 ms over it.
type recorder struct {
	batch.Batcher[int]
	mu     sync.Mutex
	sizes  []int
	starts []time.Duration
}

func newRecorder() *recorder {
	r, start := &recorder{}, time.Now()
	r.Run = func(items []int) {
		r.mu.Lock()
		r.sizes, r.starts = append(r.sizes, len(items)), append(r.starts, time.Since(start))
		r.mu.Unlock()
		time.Sleep(10 * time.Millisecond)
	}
	return r
}

func (r *recorder) expect(t *testing.T, sizes []int, starts ...time.Duration) {
	t.Helper()
	time.Sleep(time.Minute)
	r.Wait()
	if !slices.Equal(r.sizes, sizes) || !slices.Equal(r.starts, starts) {
		t.Errorf("batches of %v at %v, want %v at %v", r.sizes, r.starts, sizes, starts)
	}
}

func TestAFullBatchLeavesAtOnceAndTheRestLingers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRecorder()
		for i := range 13 {
			r.Add(i, time.Second)
		}
		r.expect(t, []int{10, 3}, 0, time.Second)
	})
}

func TestTheMostUrgentItemTakesTheOthersAlong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRecorder()
		r.Add(1, time.Second)
		r.Add(2, time.Millisecond)
		r.Add(3, time.Second)
		r.expect(t, []int{3}, time.Millisecond)
	})
}

func TestAnAwaitedItemWaitsOnlyForOtherCallers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRecorder()
		r.Enter()
		r.Add(1, batch.Awaited)
		r.Enter()
		r.Add(2, batch.Awaited)
		time.Sleep(time.Second)
		r.Add(3, batch.Awaited)
		r.Add(4, batch.Awaited)
		r.expect(t, []int{1, 1, 2}, 0, time.Millisecond, time.Second)
	})
}

func TestLanesKeepTheirOrderAndBatchesTheirLimits(t *testing.T) {
	type item struct{ lane, serial, size int }
	for seed := range uint64(50) {
		synctest.Test(t, func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 0))
			var mu sync.Mutex
			next, running, total := map[int]int{}, map[int]*item{}, 0
			b := batch.Batcher[item]{
				Key:  func(i item) string { return strconv.Itoa(i.lane) },
				Size: func(i item) int { return i.size }, MaxBytes: 100,
			}
			b.Run = func(items []item) {
				mu.Lock()
				bytes := 0
				for _, i := range items {
					if other := running[i.lane]; i.serial != next[i.lane] || other != nil && other != &items[0] {
						t.Errorf("seed %d: %+v overtook or overlapped", seed, i)
					}
					next[i.lane]++
					running[i.lane], bytes, total = &items[0], bytes+i.size, total+1
				}
				if len(items) > 10 || bytes > 100 {
					t.Errorf("seed %d: a batch of %d items and %d bytes", seed, len(items), bytes)
				}
				mu.Unlock()
				time.Sleep(time.Duration(items[0].size) * time.Millisecond)
				mu.Lock()
				defer mu.Unlock()
				for _, i := range items {
					delete(running, i.lane)
				}
			}
			added, lanes, maxSize := map[int]int{}, 1+rng.IntN(20), 1+rng.IntN(100)
			for range 300 {
				lane := rng.IntN(lanes)
				b.Add(item{lane, added[lane], 1 + rng.IntN(maxSize)}, time.Duration(rng.IntN(5))*time.Millisecond)
				added[lane]++
				time.Sleep(time.Duration(rng.IntN(2)) * time.Millisecond)
			}
			if b.Wait(); total != 300 {
				t.Errorf("seed %d: ran %d of 300", seed, total)
			}
		})
	}
}
