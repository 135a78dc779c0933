package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/sqstream/sqstream/bench/internal/contestant"
	"github.com/sqstream/sqstream/bench/internal/work"
)

// parallelShare is the part of its sibling's pace that a parallel path should reach.
const parallelShare = 0.75

// A family is a row of the main table, run by sqstream alone, followed by its variants.
type family []row

func familyOf(name string) family {
	for _, r := range mainRows() {
		if r.name == name {
			return family{{name: r.name, title: r.title, entries: r.entries[len(r.entries)-1:], headline: rate}}
		}
	}
	panic("the main table has no row " + name)
}

// serial adds a variant that works on one message at a time, and so has no target.
func (f family) serial(name, title string, path contestant.Path, c change) family {
	return append(f, row{
		name: name, title: title, sibling: f[0].name, headline: f[0].headline,
		entries: race(changed(f[0].entries[0].load, c), path),
	})
}

// parallel adds a variant that should keep up with its sibling.
func (f family) parallel(name, title string, path contestant.Path, c change) family {
	f = f.serial(name, title, path, c)
	f[len(f)-1].goals = []goal{{metric: f[0].headline, must: parallelShare}}
	return f
}

func wideRows() []row {
	same := func(*work.Load) {}
	oneByOne := func(l *work.Load) { l.Records, l.Workers = 100, 1 }
	roundTrip := func(d time.Duration) change { return func(l *work.Load) { l.RoundTrip = d } }
	bodies := func(records, size int) change { return func(l *work.Load) { l.Records, l.Size = records, size } }
	const readers = 32

	drain := familyOf("drain").
		parallel("reads-async", "ReadsAsync with ForEach", contestant.ReadsAsync, same).
		parallel("dequeue-async", "DequeueAsync", contestant.DequeueAsync, same).
		parallel("consume-batch", "ConsumeBatch", contestant.ConsumeBatch, same).
		parallel("read-batch-ack", fmt.Sprintf("Read %d with BatchAck, %d goroutines", contestant.ReadSize, readers),
			contestant.Read, func(l *work.Load) { l.Workers = readers }).
		parallel("pipeline", "Filter, Map, MapBatch, Merge, ForEachBatch", contestant.Pipeline, same).
		parallel("router", "ConsumeAsync with the router", contestant.Router, same).
		parallel("rtt-1ms", "1 ms round trip", contestant.ConsumeAsync, roundTrip(time.Millisecond)).
		parallel("rtt-80ms", "80 ms round trip", contestant.ConsumeAsync, roundTrip(80*time.Millisecond)).
		parallel("body-20b", "20 B bodies", contestant.ConsumeAsync, bodies(drainLoad.Records, 20)).
		parallel("backlog", "Ten times the backlog", contestant.ConsumeAsync, func(l *work.Load) { l.Records *= 10 }).
		serial("consume", "Consume", contestant.Consume, oneByOne).
		serial("dequeue", "Dequeue", contestant.Dequeue, oneByOne).
		serial("reads", "Reads, one at a time", contestant.Reads, oneByOne)

	cold := familyOf("cold").
		parallel("peek", "Peek at 3,000", contestant.Peek, func(l *work.Load) { l.Kind = work.Inspect })

	large := familyOf("large")
	large[0].headline = throughput // bodies of different sizes compare by bytes
	large = large.
		parallel("body-8kib", "16,000 × 8 KiB", contestant.ConsumeAsync, bodies(16_000, 8<<10)).
		parallel("body-1mib", "200 × 1 MiB", contestant.ConsumeAsync, bodies(200, 1<<20))

	fifo := familyOf("fifo").
		parallel("reads-fifo", "Reads with ForEach on FIFO", contestant.Reads, same).
		parallel("groups-10000", "10,000 groups", contestant.ConsumeGroups, func(l *work.Load) { l.Groups = 10_000 }).
		serial("groups-1", "One group", contestant.ConsumeGroups, func(l *work.Load) { l.Records, l.Groups = 200, 1 })

	fill := familyOf("produce-1024").
		parallel("batch-produce", "BatchProduce, in one call", contestant.BatchProduce, same).
		parallel("produce-stream", "ProduceStream", contestant.ProduceStream, same)

	return slices.Concat(drain, cold, large, fifo, fill)
}
