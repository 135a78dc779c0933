package main

import (
	"time"

	"github.com/sqstream/sqstream/bench/internal/contestant"
	"github.com/sqstream/sqstream/bench/internal/work"
)

const usualRoundTrip = 10 * time.Millisecond

// A row is one kind of work, with who does it and what sqstream should reach.
type row struct {
	name, title string
	entries     []entry // sqstream's is the last
	goals       []goal
	headline    metric // the one that the chart shows
	sibling     string // in the wide table, the row that this is compared with
}

// An entry is one contestant's part in a row.
type entry struct {
	name contestant.Name
	path contestant.Path
	load work.Load
}

func (r row) idle() bool { return r.entries[0].load.Kind == work.Idle }

// race enters the peers and then sqstream, all with the same load.
func race(l work.Load, path contestant.Path, peers ...contestant.Name) []entry {
	var entries []entry
	for _, name := range peers {
		entries = append(entries, entry{name: name, load: l})
	}
	return append(entries, entry{contestant.Sqstream, path, l})
}

// A change makes one load differ from another.
type change func(*work.Load)

func changed(l work.Load, c change) work.Load {
	c(&l)
	return l
}

// The loads that both tables use.
var (
	drainLoad = work.Load{Records: 60_000, Size: 256, Workers: 1024, RoundTrip: usualRoundTrip}
	coldLoad  = changed(drainLoad, func(l *work.Load) { l.Records = 3000 })
	largeLoad = changed(coldLoad, func(l *work.Load) { l.Size = 64 << 10 })
	fillLoad  = changed(drainLoad, func(l *work.Load) { l.Kind = work.Fill })
	fifoLoad  = changed(drainLoad, func(l *work.Load) {
		l.Records, l.Groups, l.Workers, l.Delay = 20_000, 100, 256, 5*time.Millisecond
	})
)

func mainRows() []row {
	const plus, expert = contestant.GocloudPlus, contestant.Expert
	var (
		slow     = changed(drainLoad, func(l *work.Load) { l.Records, l.Workers, l.Delay = 30_000, 256, 50*time.Millisecond })
		arrivals = changed(drainLoad, func(l *work.Load) { l.Kind, l.Records, l.PerSecond = work.Follow, 1600, 200 })
		few      = changed(fillLoad, func(l *work.Load) { l.Records, l.Workers = 6000, 32 })
		packed   = changed(drainLoad, func(l *work.Load) { l.Records, l.Packed = 600_000, true })
		idle     = changed(drainLoad, func(l *work.Load) { l.Kind, l.Records, l.Span = work.Idle, 0, 40*time.Second })
	)
	return []row{{
		name: "drain", title: "Drain 60,000 × 256 B, 1,024 workers", headline: rate,
		entries: race(drainLoad, contestant.ConsumeAsync, contestant.Gocloud, plus, expert),
		goals: []goal{
			{metric: rate, peer: plus, must: 1.7, aim: 2},
			{metric: cpu, peer: plus, must: 0.55},
			{metric: rate, peer: expert, must: 1},
		},
	}, {
		name: "cold", title: "Cold start on 3,000 messages", headline: rate,
		entries: race(coldLoad, contestant.ConsumeAsync, plus),
		goals:   []goal{{metric: rate, peer: plus, must: 2, aim: 2.5}},
	}, {
		name: "slow", title: "50 ms handlers, 256 workers", headline: rate,
		entries: race(slow, contestant.ConsumeAsync, plus),
		goals: []goal{
			{metric: rate, limit: float64(slow.Workers) / slow.Delay.Seconds(), must: 0.93, aim: 0.98},
			{metric: billed, must: 0.22},
		},
	}, {
		name: "arrivals", title: "200 arrivals a second", headline: billed,
		entries: race(arrivals, contestant.ConsumeAsync, plus),
		goals: []goal{
			{metric: billed, peer: plus, must: 1.0 / 2, aim: 1.0 / 3},
			{metric: p99, peer: plus, must: 1},
		},
	}, {
		name: "large", title: "3,000 × 64 KiB", headline: rate,
		entries: race(largeLoad, contestant.ConsumeAsync, plus),
		goals:   []goal{{metric: rate, peer: plus, must: 1.7, aim: 2}},
	}, {
		name: "fifo", title: "FIFO, 100 groups, 5 ms handlers, 256 workers", headline: rate,
		entries: race(fifoLoad, contestant.ConsumeGroups, plus, expert),
		goals: []goal{
			{metric: rate, peer: expert, must: 1.2, aim: 2},
			{metric: outOfOrder, must: 0},
		},
	}, {
		name: "produce-1024", title: "Produce from 1,024 goroutines", headline: rate,
		entries: race(fillLoad, contestant.Produce, plus),
		goals:   []goal{{metric: rate, peer: plus, must: 1.25, aim: 2}},
	}, {
		name: "produce-32", title: "Produce from 32 goroutines", headline: billed,
		entries: race(few, contestant.Produce, plus),
		goals: []goal{
			{metric: rate, peer: plus, must: 0.9},
			{metric: billed, peer: plus, must: 1.0 / 5, aim: 1.0 / 8},
		},
	}, {
		name: "packed", title: "256 B records packed into 64 KiB, per record; expert unpacked", headline: rate,
		entries: []entry{{name: expert, load: drainLoad}, {contestant.Sqstream, contestant.Unpack, packed}},
		goals: []goal{
			{metric: rate, peer: expert, must: 5, aim: 10},
			{metric: billed, peer: expert, must: 1.0 / 10, aim: 1.0 / 20},
		},
	}, {
		name: "idle", title: "Idle for 40 s, run once", headline: idleRequests,
		entries: race(idle, contestant.ConsumeAsync),
		goals:   []goal{{metric: idleRequests, must: 1}},
	}}
}
