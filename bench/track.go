package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sqstream/sqstream/bench/internal/child"
	"github.com/sqstream/sqstream/bench/internal/contestant"
	"github.com/sqstream/sqstream/bench/internal/server"
	"github.com/sqstream/sqstream/bench/internal/work"
)

// A track is a server process on which contestants run one after another.
type track struct {
	server  *child.Process
	dir     string // holds the certificate
	timeout time.Duration
}

func openTrack(timeout time.Duration) (*track, error) {
	dir, err := os.MkdirTemp("", "sqstream-bench")
	if err != nil {
		return nil, err
	}
	srv, err := child.Start(serverRole, os.Environ())
	if err != nil {
		_ = os.RemoveAll(dir)
		return nil, err
	}
	return &track{srv, dir, timeout}, nil
}

func (t *track) close() {
	t.server.Close()
	_ = os.RemoveAll(t.dir)
}

// run measures e once, in a new process and on a new queue.
func (t *track) run(ctx context.Context, e entry, profiles contestant.Profiles) (sample, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, t.timeout, fmt.Errorf("the run did not end within %v", t.timeout))
	defer cancel()
	addr, err := child.Call[server.Address](ctx, t.server, "Open", e.load)
	if err != nil {
		return sample{}, err
	}
	caBundle := filepath.Join(t.dir, "ca.pem")
	if err := os.WriteFile(caBundle, addr.Certificate, 0o600); err != nil {
		return sample{}, err
	}
	runner, err := child.Start(contestantRole, contestant.Environment(caBundle))
	if err != nil {
		return sample{}, err
	}
	defer runner.Close()

	got, err := t.clock(ctx, runner, contestant.Job{
		Name: e.name, Path: e.path, Load: e.load, Endpoint: addr.Endpoint, QueueURL: addr.QueueURL, Profiles: profiles,
	})
	if err != nil {
		return sample{}, err
	}
	left, err := child.Call[int](ctx, t.server, "Close", child.None{})
	if err == nil && left != e.load.Remaining() {
		err = fmt.Errorf("the queue was left with %d messages, not %d", left, e.load.Remaining())
	}
	return got, err
}

// clock has runner do job while the server watches for its end.
func (t *track) clock(ctx context.Context, runner *child.Process, job contestant.Job) (sample, error) {
	var (
		report   contestant.Report
		finish   server.Finish
		reported = make(chan struct{})
	)
	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() (err error) {
		defer close(reported)
		report, err = child.Call[contestant.Report](ctx, runner, "Run", job)
		return err
	})
	g.Go(func() (err error) {
		if job.Load.Kind == work.Inspect {
			<-reported // the queue looks the same before and after
		}
		if finish, err = child.Call[server.Finish](ctx, t.server, "Watch", child.None{}); err != nil {
			return err
		}
		_, err = child.Call[child.None](ctx, runner, "Stop", child.None{})
		return err
	})
	if err := g.Wait(); err != nil {
		return sample{}, err
	}
	if job.Load.Kind == work.Inspect {
		finish.At = report.End
	}
	return sample{Report: report, load: job.Load, elapsed: finish.At.Sub(report.Start), billed: finish.Billed}, nil
}
