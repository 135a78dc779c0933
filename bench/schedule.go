package main

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/sqstream/sqstream/bench/internal/contestant"
)

// A schedule runs rows and collects their samples.
type schedule struct {
	opts     options
	manyRows bool

	mu       sync.Mutex // guards results and progress
	results  results
	progress io.Writer
}

// measureAll runs rows and writes a line to progress after each run. An idle
// consumer uses next to no CPU, so its row runs once, beside the others.
func measureAll(ctx context.Context, rows []row, opts options, progress io.Writer) (results, error) {
	s := &schedule{opts: opts, manyRows: len(rows) > 1, results: results{}, progress: progress}
	g, ctx := errgroup.WithContext(ctx)
	for _, r := range rows {
		if r.idle() {
			g.Go(func() error { return s.runRounds(ctx, []row{r}, 1) })
		}
	}
	g.Go(func() error { return s.runRounds(ctx, slices.DeleteFunc(slices.Clone(rows), row.idle), opts.runs) })
	return s.results, g.Wait()
}

func (s *schedule) runRounds(ctx context.Context, rows []row, rounds int) error {
	t, err := openTrack(s.opts.timeout)
	if err != nil {
		return err
	}
	defer t.close()
	for round := range rounds {
		for _, r := range rows {
			for i := range r.entries {
				e := r.entries[(i+round)%len(r.entries)] // each takes a turn at going first
				got, err := t.run(ctx, e, s.profilesFor(r, e))
				if err != nil {
					return fmt.Errorf("row %s, %s: %w", r.name, e.name, err)
				}
				s.record(resultKey{r.name, e.name}, got, rounds)
			}
		}
	}
	return nil
}

func (s *schedule) record(key resultKey, got sample, rounds int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.results[key] = append(s.results[key], got)
	fmt.Fprintf(s.progress, "%d/%d %-14s %-8s %6.2f s  %s\n", len(s.results[key]), rounds, key.row, key.name,
		got.elapsed.Seconds(), describe(slices.Concat(columnMetrics, noteMetrics), []sample{got}))
}

// profilesFor turns cpu.prof into cpu.drain.prof if several rows would share it.
func (s *schedule) profilesFor(r row, e entry) contestant.Profiles {
	file := func(name string) string {
		switch {
		case name == "" || e.name != contestant.Sqstream:
			return ""
		case !s.manyRows:
			return name
		}
		ext := filepath.Ext(name)
		return strings.TrimSuffix(name, ext) + "." + r.name + ext
	}
	return contestant.Profiles{CPU: file(s.opts.profiles.CPU), Memory: file(s.opts.profiles.Memory)}
}
