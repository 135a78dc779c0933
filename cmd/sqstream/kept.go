package main

import (
	"fmt"
	"sync"

	"github.com/sqstream/sqstream/lowlevel"
)

// These stop short of the client's own ceilings, at which a read finds nothing and
// the queue would pass for empty.
const (
	maxKept      = maxHeld - maxReaders*lowlevel.MaxBatch
	maxKeptBytes = 200 << 20
)

// reason is why a redrive leaves a message where it is.
type reason int

const (
	none      reason = iota
	unmatched        // by --match
	newer            // than the redrive
	refused          // by the target
	behind           // another of its FIFO group that stays
	previewed        // by a dry run
	repeated         // SQS delivered a kept message again
	cutShort         // the redrive is ending
	reasons
)

// kept is the messages that a redrive leaves. They stay leased until its end, so that
// each costs one receive. It is safe for concurrent use.
type kept struct {
	mu sync.Mutex
	// byID also keeps them reachable: the library lets go of a message that is garbage.
	byID   map[string][]*message
	bytes  int
	counts [reasons]int64
}

func (k *kept) add(why reason, msgs ...*message) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.byID == nil {
		k.byID = make(map[string][]*message)
	}
	for _, m := range msgs {
		k.byID[m.ID] = append(k.byID[m.ID], m)
		k.bytes += len(m.RawBody)
		for _, a := range m.Attributes {
			k.bytes += len(a.Value)
		}
		k.counts[why]++
	}
}

func (k *kept) has(m *message) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.byID[m.ID] != nil
}

// checkRoom returns an error once no more can be kept.
func (k *kept) checkRoom() error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if len(k.byID) < maxKept && k.bytes < maxKeptBytes {
		return nil
	}
	return fmt.Errorf("stopped early, since no more than %s (%d MiB) can be kept hidden: to go through the whole queue, drain it and filter the records",
		count(int64(len(k.byID)), "message"), k.bytes>>20)
}
