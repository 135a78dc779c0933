package main

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/spf13/cobra"
)

type statsFlags struct {
	watch, json bool
	interval    time.Duration
}

// reading is one line of the stats command.
type reading struct {
	Time  time.Time `json:"time"`
	Queue string    `json:"queue"`
	depth
	DeadLetterQueue string `json:"dead_letter_queue,omitzero"`
	// DeadLetters is nil without a dead-letter queue that can be read.
	DeadLetters *int64 `json:"dead_letters,omitzero"`
}

func (a *app) statsCommand() *cobra.Command {
	var f statsFlags
	cmd := &cobra.Command{
		Use:               "stats QUEUE",
		Short:             "Count visible, in-flight, delayed and dead-lettered messages",
		Args:              takes(1, 1),
		ValidArgsFunction: a.completeQueues(1, cobra.ShellCompDirectiveNoFileComp),
		RunE:              func(cmd *cobra.Command, args []string) error { return a.stats(cmd.Context(), args[0], f) },
	}
	cmd.Flags().BoolVar(&f.watch, "watch", false, "print a line at each interval, until Ctrl-C")
	cmd.Flags().DurationVar(&f.interval, "interval", 2*time.Second, "time between the lines of --watch")
	cmd.Flags().BoolVar(&f.json, "json", false, "print JSON Lines")
	return cmd
}

func (a *app) stats(ctx context.Context, arg string, f statsFlags) error {
	if f.interval <= 0 {
		return fmt.Errorf("--interval is %v: pass more than 0", f.interval)
	}
	q, err := a.open(ctx, arg)
	if err != nil {
		return err
	}
	for first := true; ; first = false {
		r, err := a.measure(ctx, q)
		switch {
		case err == nil:
			if err := a.printReading(r, f); err != nil {
				return err
			}
		case first:
			return err
		case ctx.Err() == nil:
			a.console.warn(err) // A watch outlasts an outage.
		}
		if !f.watch || !sleep(ctx, f.interval) {
			return nil
		}
	}
}

func (a *app) measure(ctx context.Context, q *queue) (reading, error) {
	s, err := q.status(ctx)
	if err != nil {
		return reading{}, fmt.Errorf("queue %s: %w", q.name(), err)
	}
	r := reading{Time: time.Now().UTC().Truncate(time.Second), Queue: q.name(), depth: s.depth, DeadLetterQueue: s.deadLetterQueue}
	if s.deadLetterQueue == "" {
		return r, nil
	}
	if dead, err := q.sibling(s.deadLetterQueue).status(ctx); err == nil {
		r.DeadLetters = new(dead.total())
	} else if ctx.Err() == nil {
		a.console.warn(fmt.Errorf("dead-letter queue %s: %w", s.deadLetterQueue, err))
	}
	return r, nil
}

func (a *app) printReading(r reading, f statsFlags) error {
	text := fmt.Sprintf("%s: %v", r.Queue, r.depth)
	if r.DeadLetters != nil {
		text += fmt.Sprintf(", %s in %s", count(*r.DeadLetters, "dead letter"), r.DeadLetterQueue)
	}
	if f.watch {
		text = r.Time.Format(time.RFC3339) + " " + text
	}
	if f.json {
		encoded, err := json.Marshal(r)
		if err != nil {
			return err
		}
		text = string(encoded)
	}
	_, err := a.stdout.Write(escapedLines(text))
	return err
}
