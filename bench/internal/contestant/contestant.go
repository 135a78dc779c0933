// Package contestant is the process that is measured: one library doing one
// run's work, from cold connections.
package contestant

import (
	"context"
	"encoding/json"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"golang.org/x/sync/errgroup"

	"github.com/sqstream/sqstream/bench/internal/work"
)

// Name identifies a contestant.
type Name string

// The contestants.
const (
	Gocloud     Name = "gocloud"  // gocloud.dev on a default SDK client
	GocloudPlus Name = "gocloud+" // the same with the idle-connection limits lifted
	Expert      Name = "expert"   // a loop written directly on the SDK
	Sqstream    Name = "sqstream" // on its defaults and a default SDK client
)

// Names lists every contestant.
var Names = []Name{Gocloud, GocloudPlus, Expert, Sqstream}

// longPoll is the wait of the peers: the longest that SQS allows, as in sqstream.
const longPoll = 20 * time.Second

// A run is what a contestant works with.
type run struct {
	work.Load
	api      *sqs.Client
	queueURL string
	tally    *work.Tally
}

// A program sends until it has finished, or consumes until ctx ends.
type program func(ctx context.Context, r run) error

func programFor(job Job) (program, error) {
	switch job.Name {
	case Gocloud, GocloudPlus:
		if job.Load.Kind == work.Fill {
			return gocloudSend, nil
		}
		return gocloudReceive, nil
	case Expert:
		return expertReceive, nil
	case Sqstream:
		if p, ok := paths[job.Path]; ok {
			return p, nil
		}
	}
	return nil, fmt.Errorf("no program for %q by way of %q", job.Name, job.Path)
}

// inParallel runs n copies of f and waits for them. The first error cancels the rest.
func inParallel(ctx context.Context, n int, f func(context.Context) error) error {
	g, ctx := errgroup.WithContext(ctx)
	for range n {
		g.Go(func() error { return f(ctx) })
	}
	return g.Wait()
}

// sendEach has the run's workers send its records, each waiting for one answer
// before it sends the next.
func (r run) sendEach(ctx context.Context, send func(context.Context, work.Order) error) error {
	var taken atomic.Int64
	return inParallel(ctx, r.Workers, func(ctx context.Context) error {
		for n := int(taken.Add(1)); n <= r.Records; n = int(taken.Add(1)) {
			o := r.tally.Order(n - 1)
			if err := send(ctx, o); err != nil {
				return err
			}
			r.tally.Handle(o)
		}
		return nil
	})
}

// decodeAndHandle is the handler of the peers, which have no codecs.
func (r run) decodeAndHandle(body []byte) error {
	var o work.Order
	if err := json.Unmarshal(body, &o); err != nil {
		return err
	}
	r.tally.Handle(o)
	return nil
}

// unlessStopped drops an error that came after ctx ended.
func unlessStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil
	}
	return err
}
