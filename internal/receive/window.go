package receive

import (
	"runtime"
	"time"

	"github.com/sqstream/sqstream/internal/queue"
)

const (
	// Up to easyPolls, each full reply adds three polls.
	easyPolls = 16
	// Beyond that, one is added for each cautiousReplies full replies, unless the
	// backlog is known. The polls that are open when a backlog ends bring nothing,
	// and this keeps them to 3% of the bill.
	cautiousReplies = 16
	// A known backlog is worth a poll for each so many messages, since a poll costs two
	// new connections. It starts with up to startingPolls.
	backlogPerPoll = 8 * maxBatch
	startingPolls  = 64
	// pollTime is about the processor time that a full poll and its delete take. More
	// polls than the processors can serve in a round trip would only queue.
	pollTime = 220 * time.Microsecond
	// maxPolls allows 30,000 messages a second at a round trip of 80 ms.
	maxPolls = 256
	// steadyPolls leave no gap: one is waiting while the other's reply travels.
	steadyPolls = 2

	// assumedRoundTrip stands in until one has been measured.
	assumedRoundTrip = 50 * time.Millisecond
	// roundTripLife is how long the fastest round trip is trusted.
	roundTripLife = 10 * time.Second
	// noise is the delay that scheduling alone can add to a reply.
	noise = 2 * time.Millisecond
)

// window decides how many polls may be open.
type window struct {
	limit      int
	parallel   bool
	processors int
	// backlog is what remains of the depth that the queue had at the start, or 0.
	backlog int
	credit  int // full replies toward the next poll

	roundTrip time.Duration // the fastest of late
	measured  time.Time
}

// newWindow starts with one poll, or with more if it may trust a backlog that was
// just seen.
func newWindow(s queue.Settings, parallel, trustBacklog bool) window {
	w := window{limit: 1, parallel: parallel, processors: runtime.GOMAXPROCS(0), roundTrip: assumedRoundTrip, measured: time.Now()}
	if s.Known {
		w.roundTrip = s.RoundTrip
	}
	if parallel && trustBacklog && time.Since(s.At) < time.Second && s.Backlog > easyPolls*maxBatch {
		w.limit, w.backlog = min(max(s.Backlog/backlogPerPoll, easyPolls), startingPolls), s.Backlog
	}
	return w
}

// admits reports whether a poll may join open ones that have asked for so many.
func (w *window) admits(open, asked int) bool {
	return open < w.limit && (w.backlog == 0 || asked < w.backlog)
}

// horizon is how far ahead work is fetched: two round trips, and a little for
// scheduling.
func (w *window) horizon() time.Duration {
	return min(2*w.roundTrip+10*noise, time.Second)
}

// observe takes a reply with got of asked messages, while others polls are open.
func (w *window) observe(asked, got, others int, took time.Duration, now time.Time) {
	// Only a whole batch suggests that a poll did not spend its time waiting.
	if took < w.roundTrip || got == maxBatch && now.Sub(w.measured) > roundTripLife {
		w.roundTrip, w.measured = min(took, 2*w.roundTrip+noise), now
	}
	if w.backlog > 0 {
		if w.backlog -= got; w.backlog <= 0 || got == 0 {
			w.backlog, w.limit = 0, steadyPolls
			return
		}
	}
	switch {
	case got == 0:
		w.limit = max(min(w.limit, others), 1)
		return
	case !w.parallel && got == asked:
		w.limit = 1 // A backlog is read one reply after another, in SQS's order.
		return
	case !w.parallel:
	case 2*got < asked, took > 8*w.roundTrip+25*noise:
		w.limit = min(w.limit-1, others) // The queue is nearly dry, or this poll stood idle.
	case got < asked:
	case took > 2*w.roundTrip+noise:
		// More polls would only queue, here or in SQS. But the first ones on a known backlog
		// are slow because they connect.
		if w.limit > startingPolls || w.limit > easyPolls && w.backlog == 0 {
			w.limit--
		}
	case w.limit < easyPolls:
		w.limit = min(w.limit+3, easyPolls)
	case others >= w.limit/2:
		if w.credit++; w.backlog > w.limit*backlogPerPoll || w.credit >= cautiousReplies {
			w.limit, w.credit = w.limit+1, 0
		}
	}
	servable := max(w.processors*int(w.roundTrip/pollTime), easyPolls)
	w.limit = min(max(w.limit, steadyPolls), servable, maxPolls)
}
