package main

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/sqstream/sqstream"
)

// mover handles the batches of a redrive.
type mover struct {
	from, to *queue
	console  *console
	target   *client
	match    *regexp.Regexp
	// cutoff is when the redrive began. The copies that it makes are sent later.
	cutoff  time.Time
	pace    *rate.Limiter // nil for full speed
	preview output        // nil unless this is a dry run

	moved atomic.Int64
	kept  kept
}

func (mv *mover) handle(ctx context.Context, source *client, msgs []*message) (outcome, error) {
	useful := slices.ContainsFunc(msgs, func(m *message) bool { return m.SentAt.Before(mv.cutoff) && !mv.kept.has(m) })
	var mu sync.Mutex
	var copied []*message
	var runs errgroup.Group
	for _, run := range mv.runs(msgs) {
		runs.Go(func() error {
			n, err := mv.copyRun(ctx, run)
			mu.Lock()
			defer mu.Unlock()
			copied = append(copied, run[:n]...)
			return err
		})
	}
	err := runs.Wait()
	mv.moved.Add(int64(len(copied)))
	if mv.preview != nil {
		mv.kept.add(previewed, copied...)
		err = cmp.Or(err, commitRecords(ctx, mv.preview, copied))
	} else {
		err = cmp.Or(deleteCopied(ctx, source, copied), err)
	}
	return outcome{taken: len(copied), useful: useful}, cmp.Or(err, mv.kept.checkRoom())
}

// runs splits a batch into the parts that have an order to keep.
func (mv *mover) runs(msgs []*message) (runs [][]*message) {
	for _, m := range msgs {
		i := slices.IndexFunc(runs, func(run []*message) bool { return mv.from.fifo() && run[0].GroupID == m.GroupID })
		if i < 0 {
			runs = append(runs, []*message{m})
		} else {
			runs[i] = append(runs[i], m)
		}
	}
	return runs
}

// copyRun copies messages up to the first that has to stay, and returns how many. They
// go one by one: in a batch, a later one could get through while an earlier one failed.
func (mv *mover) copyRun(ctx context.Context, run []*message) (int, error) {
	for i, m := range run {
		if why, err := mv.copy(ctx, m); why != none {
			mv.kept.add(why, m)
			mv.kept.add(behind, run[i+1:]...)
			return i, err
		}
	}
	return len(run), nil
}

// copy returns why m has to stay, if so, and an error if the redrive has to end.
func (mv *mover) copy(ctx context.Context, m *message) (reason, error) {
	switch {
	case mv.kept.has(m):
		return repeated, nil
	case !m.SentAt.Before(mv.cutoff):
		return newer, nil
	case !mv.match.MatchString(m.Body):
		return unmatched, nil
	case mv.preview != nil:
		return none, nil
	case ctx.Err() != nil, mv.pace != nil && mv.pace.Wait(ctx) != nil:
		return cutShort, errInterrupted
	case m.Context().Err() != nil: // It is visible again, so a copy would double it.
		return cutShort, fmt.Errorf("message %s: %w", m.ID, context.Cause(m.Context()))
	}
	// A send that was cancelled might arrive all the same, and leave a duplicate.
	_, err := mv.target.Produce(context.WithoutCancel(ctx), m.Body, func(h *sqstream.Headers) { *h = newRecord(m).headers(mv.to.fifo()) })
	switch {
	case err == nil:
		return none, nil
	case messageAtFault(err):
		mv.console.say(fmt.Sprintf("message %s: %s", m.ID, describe(err)))
		return refused, nil
	}
	return cutShort, err
}

// summarize says what moved and what stayed. It returns an error if TO refused any.
func (mv *mover) summarize() error {
	verb := "moved"
	if mv.preview != nil {
		verb = "would move"
	}
	mv.console.say(fmt.Sprintf("%s %s from %s to %s", verb, count(mv.moved.Load(), "message"), mv.from.name(), mv.to.name()))
	stayed := mv.kept.counts
	if n := stayed[unmatched]; n > 0 {
		mv.console.say(count(n, "message") + " did not match")
	}
	if n := stayed[newer]; n > 0 {
		mv.console.say(count(n, "message") + " came after the start, and stayed")
	}
	if n := stayed[unmatched] + stayed[refused]; n > 0 && mv.from.fifo() {
		mv.console.say(count(n, "FIFO group") + " stopped at a message that stays: later messages stay behind it, even those that match")
	}
	if mv.preview != nil && mv.from.fifo() {
		mv.console.say("a dry run sees at most the first ten messages of each FIFO group, so more may move")
	}
	if n := stayed[refused]; n > 0 {
		return fmt.Errorf("%s could not be moved", count(n, "message"))
	}
	return nil
}
