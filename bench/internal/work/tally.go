package work

import (
	"fmt"
	"slices"
	"sync/atomic"
	"time"
)

// Tally is the handler that all contestants share. It takes no lock, so that
// it adds no contention of its own.
type Tally struct {
	load       Load
	template   Order
	handled    []atomic.Bool
	latencies  []atomic.Int64 // by record, under Follow
	distinct   atomic.Int64
	outOfOrder atomic.Int64
	mangled    atomic.Int64
	complete   chan struct{}
}

// NewTally returns a tally that expects each of l's records.
func NewTally(l Load) *Tally {
	t := &Tally{
		load: l, template: Template(l.Size),
		handled: make([]atomic.Bool, l.Records), complete: make(chan struct{}),
	}
	if l.Kind == Follow {
		t.latencies = make([]atomic.Int64, l.Records)
	}
	if l.Records == 0 {
		close(t.complete)
	}
	return t
}

// Order returns record i, for a contestant to send.
func (t *Tally) Order(i int) Order { return t.template.Numbered(i) }

// Handle counts o as received or sent, and blocks for the load's delay. It is
// safe for concurrent use.
func (t *Tally) Handle(o Order) {
	i := int(o.ID - firstID)
	if i < 0 || i >= len(t.handled) || len(o.Items) != len(t.template.Items) || o.Note != t.template.Note {
		t.mangled.Add(1)
		return
	}
	if t.latencies != nil {
		t.latencies[i].CompareAndSwap(0, int64(time.Since(time.UnixMicro(o.PlacedAt))))
	}
	// Starting before the group's previous record has finished breaks its order.
	if g := t.load.Groups; g > 0 && i >= g && !t.handled[i-g].Load() {
		t.outOfOrder.Add(1)
	}
	time.Sleep(t.load.Delay)
	if !t.handled[i].Swap(true) && t.distinct.Add(1) == int64(len(t.handled)) {
		close(t.complete)
	}
}

// Complete returns a channel that is closed once every record was handled.
func (t *Tally) Complete() <-chan struct{} { return t.complete }

// Check returns an error unless every record was handled intact.
func (t *Tally) Check() error {
	if n := t.mangled.Load(); n > 0 {
		return fmt.Errorf("%d records were not decoded as they were sent", n)
	}
	if n := int(t.distinct.Load()); n != len(t.handled) {
		return fmt.Errorf("only %d of %d records were handled", n, len(t.handled))
	}
	return nil
}

// OutOfOrder returns how many records overtook or overlapped the one before
// them in their group.
func (t *Tally) OutOfOrder() int { return int(t.outOfOrder.Load()) }

// P99 returns the 99th percentile, by nearest rank, of the time from arrival
// to handler. It is zero unless the load's kind is [Follow].
func (t *Tally) P99() time.Duration {
	if len(t.latencies) == 0 {
		return 0
	}
	sorted := make([]int64, len(t.latencies))
	for i := range sorted {
		sorted[i] = t.latencies[i].Load()
	}
	slices.Sort(sorted)
	return time.Duration(sorted[(len(sorted)*99+99)/100-1])
}
