package receive

import (
	"math"
	"time"
)

// fillTime is how much work a poll may bring beyond what is needed. A full poll
// costs the same as one for a single message.
const fillTime = 200 * time.Millisecond

// pace learns how fast work is done, to fetch only what will start soon. For a
// stream, a job lasts until the reader takes the message, so this is its pace.
type pace struct {
	mean     time.Duration // of a job, lately
	finished int
	last     time.Time // when a job last finished
	// depth is the messages that a poll brings for each that can start: 1, or on a
	// FIFO queue the length of a group's run.
	depth float64
}

// load is a session's present state.
type load struct {
	workers, busy, batch int
	ready, asked         int
	horizon              time.Duration
}

func (p *pace) observe(took time.Duration, workers int, horizon time.Duration, now time.Time) {
	// Beyond this nothing is fetched ahead anyway, and one long pause should not be
	// remembered for long.
	took = min(took, 2*max(horizon, fillTime)*time.Duration(workers))
	if p.finished == 0 {
		p.mean = took
	}
	p.mean += (took - p.mean) / 4
	p.finished++
	p.last = now
}

func (p *pace) observeDepth(messages, groups int) {
	if messages > 1 && groups > 0 {
		p.depth += (float64(messages)/float64(groups) - p.depth) / 2
	}
}

// demand returns the size of the next poll, or 0 if none is needed yet.
func (p *pace) demand(l load) int {
	mean := max(p.mean, time.Microsecond)
	if l.busy >= l.workers {
		mean = max(mean, time.Since(p.last)) // A stall shows before any job has ended.
	}
	startingWithin := func(d time.Duration) float64 {
		// A few quick jobs do not prove that all will be.
		jobs := min(float64(l.workers)*float64(d)/float64(mean), 3*float64(p.finished))
		return math.Floor(jobs) * float64(l.batch)
	}
	free := float64(max(l.workers-l.busy, 0) * l.batch)
	starts := math.Floor(free - float64(l.ready) + (startingWithin(l.horizon)-float64(l.asked))/p.depth)
	if starts < 1 {
		return 0
	}
	return int(min(max(math.Ceil(starts*p.depth), startingWithin(fillTime)), maxBatch))
}
