package receive

import (
	"context"
	"runtime"
	"time"

	"github.com/sqstream/sqstream"
)

// maxStreamWorkers bounds the workers that decode, fetch or delete for one stream.
const maxStreamWorkers = 256

// Failed returns a stream that has ended with err.
func Failed[E any](err error) (<-chan E, func() error) {
	out := make(chan E)
	close(out)
	return out, func() error { return err }
}

// openStream runs a session whose workers send on out, and closes out after them.
func openStream[E any](ctx context.Context, r *Receiver, style Style, p plan, out chan E) (<-chan E, func() error) {
	p.workers, p.unordered = 1, style == Async
	if style == Async {
		p.parallel, p.maxWorkers = true, maxStreamWorkers
	}
	drained := p.drained
	p.drained = func(ctx context.Context) error {
		close(out)
		if drained == nil {
			return nil
		}
		return drained(ctx)
	}
	s, err := r.start(ctx, p)
	if err != nil {
		return Failed[E](err)
	}
	go s.run() //nolint:errcheck // The stop function returns it.
	return out, s.leave
}

// offer sends v to the reader, unless one of the ends comes first.
func offer[E any](j *job, out chan<- E, v E, end, otherEnd <-chan struct{}) bool {
	if isClosed(end) {
		return false
	}
	select {
	case out <- v:
		return true
	default:
	}
	defer func(start time.Time) { j.blocked += time.Since(start) }(time.Now())
	select {
	case out <- v:
		return true
	case <-end:
	case <-otherEnd:
	}
	return false
}

// Reads streams messages for the reader to settle.
func Reads[T any](ctx context.Context, r *Receiver, codec sqstream.Codec[T], style Style) (<-chan *sqstream.Message[T], func() error) {
	out := make(chan *sqstream.Message[T])
	work := func(j *job) {
		p, ok := prepare(j.deliveries[0], codec, (*delivery).done)
		if !ok {
			return
		}
		m := p.message(toChannel)
		if m == nil {
			return
		}
		if offer(j, out, m, j.session.ctx.Done(), m.Context().Done()) {
			p.startClock()
		} else {
			p.takeBack()
		}
		runtime.KeepAlive(m)
	}
	// On a FIFO queue the group gate keeps the order, whatever the polls do.
	return openStream(ctx, r, style, plan{work: work, parallel: r.Queue.FIFO}, out)
}
