package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"sync/atomic"

	"github.com/spf13/cobra"
)

func (a *app) drainCommand() *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use:   "drain QUEUE",
		Short: "Move every message out of a queue, as JSON Lines records",
		Long: `Write each message as a JSON Lines record, delete it, and stop when the queue is empty.

A message is deleted only after its record is written, and synced if it goes to a
file. Delayed and in-flight messages are left. "send --records" restores the records.`,
		Example:           "  sqstream drain orders-dlq --out saved.jsonl",
		Args:              takes(1, 1),
		ValidArgsFunction: a.completeQueues(1, cobra.ShellCompDirectiveNoFileComp),
		RunE: func(cmd *cobra.Command, args []string) error {
			q, err := a.open(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			// An empty name is more likely an unset variable than a wish for standard output.
			if !cmd.Flags().Changed("out") || out == "-" {
				if wasClosed(a.stdout) {
					return errors.New("standard output is closed, so the records would be lost: pass --out FILE, or >/dev/null to discard them")
				}
				return a.drain(cmd.Context(), q, a.stdout)
			}
			f, err := createFile(out)
			if err != nil {
				return fmt.Errorf("--out: %w", err)
			}
			return cmp.Or(a.drain(cmd.Context(), q, f), f.Close())
		},
	}
	cmd.Flags().StringVar(&out, "out", "", "write to a new `FILE` instead of standard output")
	return cmd
}

func (a *app) drain(ctx context.Context, q *queue, w io.Writer) error {
	out := newOutput(w)
	var written atomic.Int64
	s := &sweep{queue: q, console: a.console, readers: maxReaders, limit: math.MaxInt}
	s.handle = func(ctx context.Context, c *client, msgs []*message) (outcome, error) {
		if err := commitRecords(ctx, out, msgs); err != nil {
			return outcome{}, err
		}
		written.Add(int64(len(msgs)))
		return outcome{useful: true}, deleteCopied(ctx, c, msgs)
	}
	stop := func() {}
	if !isTerminal(w) { // A bar would garble the records.
		stop = a.console.progress("draining", &written, q.opened.Visible)
	}
	err := s.run(ctx)
	stop()
	a.console.say(fmt.Sprintf("drained %s from %s", count(written.Load(), "message"), q.name()))
	a.sayWhatIsLeft(ctx, q)
	return err
}
