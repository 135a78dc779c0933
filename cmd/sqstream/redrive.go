package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"regexp"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/time/rate"

	"github.com/sqstream/sqstream/lowlevel"
)

type redriveFlags struct {
	limit  int
	rate   float64
	match  string
	dryRun bool
}

func (a *app) redriveCommand() *cobra.Command {
	var f redriveFlags
	cmd := &cobra.Command{
		Use:   "redrive FROM TO",
		Short: "Move messages from one queue to another",
		Long: `Move the messages that FROM has now to TO, with their bodies, attributes and groups.

Messages sent later stay, so this ends even while failures flow back. A message that
stays is received once and hidden until the end. On a FIFO queue the rest of its
group stays too, which keeps the order.`,
		Example:           "  sqstream redrive orders-dlq orders --match '\"country\":\"NL\"' --rate 50",
		Args:              takes(2, 2),
		ValidArgsFunction: a.completeQueues(2, cobra.ShellCompDirectiveNoFileComp),
		RunE: func(cmd *cobra.Command, args []string) error {
			// A script's zero must not turn into "everything".
			switch {
			case cmd.Flags().Changed("limit") && f.limit < 1:
				return fmt.Errorf("--limit is %d: pass at least 1", f.limit)
			case cmd.Flags().Changed("rate") && (f.rate <= 0 || math.IsNaN(f.rate)):
				return fmt.Errorf("--rate is %v: pass more than 0", f.rate)
			}
			return a.redrive(cmd.Context(), args[0], args[1], f)
		},
	}
	cmd.Flags().IntVar(&f.limit, "limit", 0, "move at most `N` messages")
	cmd.Flags().Float64Var(&f.rate, "rate", 0, "move at most `N` messages a second")
	cmd.Flags().StringVar(&f.match, "match", "", "move only messages whose body has a match of this `REGEXP`")
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "move nothing, and print the records of what would move")
	return cmd
}

func (a *app) redrive(ctx context.Context, fromArg, toArg string, f redriveFlags) error {
	match, err := regexp.Compile(f.match)
	if err != nil {
		return fmt.Errorf("--match: %w", err)
	}
	from, err := a.open(ctx, fromArg)
	if err != nil {
		return err
	}
	to, err := a.open(ctx, toArg)
	if err != nil {
		return err
	}
	if from.is(to) {
		return fmt.Errorf("FROM and TO are the same queue, %s", from.name())
	}
	a.warnOfReceives(from)

	mv := &mover{from: from, to: to, console: a.console, match: match, cutoff: awaitCutoff(ctx, from)}
	s := &sweep{queue: from, console: a.console, handle: mv.handle, readers: maxReaders, limit: cmp.Or(f.limit, math.MaxInt)}
	stop := func() {}
	if f.dryRun {
		mv.preview = newOutput(a.stdout)
	} else {
		stop = a.console.progress("moving", &mv.moved, min(from.opened.Visible, int64(s.limit)))
	}
	if f.rate > 0 && !f.dryRun {
		mv.pace = rate.NewLimiter(rate.Limit(f.rate), 1)
		// Hold about a second's worth, so that a stop has spent few receives.
		s.readers = int(min(math.Ceil(f.rate/lowlevel.MaxBatch), maxReaders))
	}
	err = withClient(to, a.console, verbatim, func(target *client) error {
		mv.target = target
		return s.run(ctx)
	})
	stop()
	failures := mv.summarize()
	a.sayWhatIsLeft(ctx, from)
	return cmp.Or(err, failures)
}

// awaitCutoff returns a time on SQS's clock that is after every message now in q was
// sent, and waits until it has passed. The local clock may be minutes off, but SQS
// tells its own only to the second.
func awaitCutoff(ctx context.Context, q *queue) time.Time {
	now := cmp.Or(q.opened.serverTime, time.Now())
	sleep(ctx, time.Second)
	return now.Truncate(time.Second).Add(time.Second)
}
