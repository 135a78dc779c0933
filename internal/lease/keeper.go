// Package lease keeps received messages hidden until they are deleted or
// released, and bounds how many are held.
package lease

import (
	"context"
	"sync"
	"time"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/internal/batch"
	"github.com/sqstream/sqstream/internal/queue"
)

const (
	// Soon is the linger of a request that something is waiting for.
	Soon = 2 * time.Millisecond
	// Lazily is the linger of a delete that nothing is waiting for. It fills batches
	// from 200 messages a second upward.
	Lazily = 50 * time.Millisecond

	defaultLimit = 4096
	maxBytes     = 256 << 20
	// maxReservedBytes bounds what open polls are expected to bring. The SDK holds a
	// reply several times over while it reads it.
	maxReservedBytes = 64 << 20
	// assumedSize stands in for the size of a body until some have been seen.
	assumedSize = 256 << 10
)

// Keeper holds all the leases of one client. It never calls out while it holds a
// lock, nor from within a call that its user makes, except where a method says so.
type Keeper struct {
	queue  *queue.Queue
	ctx    context.Context
	report func(error)

	// Two batchers, so that a flood of renewals cannot starve the deletes.
	deletes, changes batch.Batcher[*Lease]

	mu         sync.Mutex
	leases     map[*Lease]struct{}
	finishing  int // leases that are being deleted or released
	retained   int // leases that have ended, and whose room is still taken
	reserved   int // messages that open polls may bring
	bytes      int
	recentSize int // of the larger bodies of late: a guess at the size of those reserved
	limit      int
	fixedLimit bool
	waiters    map[Waiter]struct{}
	closed     bool
}

// Waiter is told when room has been freed after it was refused some.
type Waiter interface{ Room() }

// NewKeeper returns a keeper that holds up to limit messages; zero means the
// default. Ending ctx abandons its requests. Faults that it retries go to report.
func NewKeeper(ctx context.Context, q *queue.Queue, limit int, report func(error)) *Keeper {
	k := &Keeper{queue: q, ctx: ctx, report: report, limit: limit, fixedLimit: limit > 0, recentSize: assumedSize, leases: make(map[*Lease]struct{})}
	if !k.fixedLimit {
		k.limit = defaultLimit
	}
	k.deletes.Run, k.changes.Run = k.delete, k.change
	return k
}

// Accommodate raises the default limit to twice the messages that a consumer works
// on at once.
func (k *Keeper) Accommodate(messages int) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if !k.fixedLimit {
		k.limit = max(k.limit, 2*messages)
	}
}

// Reserve sets aside room for a poll of up to want messages, and returns for how
// many. If that is none, w hears when to ask again.
func (k *Keeper) Reserve(want int, w Waiter) int {
	k.mu.Lock()
	defer k.mu.Unlock()
	room := k.limit - len(k.leases) - k.retained - k.reserved
	if expected := k.reserved * k.recentSize; expected >= maxReservedBytes || k.bytes+expected >= maxBytes {
		room = 0
	}
	// A part-filled poll costs as much as a full one, so wait for room that is coming.
	if room >= want || room > 0 && k.finishing == 0 {
		k.reserved += min(want, room)
		return min(want, room)
	}
	if k.waiters == nil {
		k.waiters = make(map[Waiter]struct{})
	}
	k.waiters[w] = struct{}{}
	k.deletes.Flush(Soon)
	return 0
}

// Unreserve gives a poll's room back, once what it brought is held. It calls
// waiters, so the caller must hold no lock.
func (k *Keeper) Unreserve(n int) {
	k.mu.Lock()
	k.reserved -= n
	k.unlockAndWake()
}

func (k *Keeper) unlockAndWake() {
	waiters := k.waiters
	k.waiters = nil
	k.mu.Unlock()
	for w := range waiters {
		w.Room()
	}
}

func (k *Keeper) add(l *Lease) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if !k.closed {
		k.leases[l] = struct{}{}
		k.bytes += l.size
		k.recentSize = max(l.size, k.recentSize-k.recentSize/4)
	}
	return !k.closed
}

// countFinishing notes that a lease has started to finish, and reports whether
// someone is waiting for its room.
func (k *Keeper) countFinishing() (wanted bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.finishing++
	return len(k.waiters) > 0
}

func (k *Keeper) remove(l *Lease) {
	k.mu.Lock()
	delete(k.leases, l)
	if l.retained {
		k.retained++
	} else {
		k.bytes -= l.size
	}
	if l.goal != hold {
		k.finishing--
	}
	k.unlockAndWake()
}

// Retain keeps l's room taken after l has ended, until Vacate. It is for a message
// that stays in memory once it is deleted.
func (k *Keeper) Retain(l *Lease) {
	k.mu.Lock()
	defer k.mu.Unlock()
	_, l.retained = k.leases[l]
}

// Vacate undoes Retain. It calls waiters, so the caller must hold no lock.
func (k *Keeper) Vacate(l *Lease) {
	k.mu.Lock()
	if _, held := k.leases[l]; l.retained && !held {
		k.retained--
		k.bytes -= l.size
	}
	l.retained = false
	k.unlockAndWake()
}

// Held returns the number of leases, and the age of the oldest.
func (k *Keeper) Held() (n int, oldest time.Duration) {
	k.mu.Lock()
	defer k.mu.Unlock()
	now := time.Now()
	for l := range k.leases {
		oldest = max(oldest, now.Sub(l.grant.Received))
	}
	return len(k.leases), oldest
}

// Awaiting counts a caller that waits for a [batch.Awaited] delete, until it calls
// the result.
func (k *Keeper) Awaiting() (leave func()) {
	k.deletes.Enter()
	return k.deletes.Leave
}

// Flush sends the requests that are waiting for a fuller batch.
func (k *Keeper) Flush() {
	k.deletes.Flush(0)
	k.changes.Flush(0)
}

type signal chan struct{}

func (s signal) Room() { close(s) }

// Close waits for the deletes and releases that are under way, for as long as the
// keeper's context lasts. It then ends every lease, and returns how many were left.
func (k *Keeper) Close() (unfinished int) {
	k.Flush()
	k.mu.Lock()
	for k.finishing > 0 && k.ctx.Err() == nil {
		freed := make(signal)
		k.waiters = map[Waiter]struct{}{freed: {}}
		k.mu.Unlock()
		select {
		case <-freed:
		case <-k.ctx.Done():
		}
		k.mu.Lock()
	}
	k.closed = true
	left := make([]*Lease, 0, len(k.leases))
	for l := range k.leases {
		left = append(left, l)
	}
	k.mu.Unlock()

	for _, l := range left {
		l.mu.Lock()
		l.unlockAndEnd(sqstream.ErrClosed)
	}
	return len(left)
}

// Wait waits for requests to return, after Close and the end of the context.
func (k *Keeper) Wait() {
	k.deletes.Wait()
	k.changes.Wait()
}
