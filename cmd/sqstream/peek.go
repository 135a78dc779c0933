package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/sqstream/sqstream/lowlevel"
)

func (a *app) peekCommand() *cobra.Command {
	var limit int
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "peek QUEUE",
		Short: "Show messages, and leave them in the queue",
		Long: `Show messages, and leave them in the queue.

SQS has no true peek: each look counts as a receive toward the queue's redrive
policy. A FIFO queue shows at most ten messages of each group.`,
		Args:              takes(1, 1),
		ValidArgsFunction: a.completeQueues(1, cobra.ShellCompDirectiveNoFileComp),
		RunE:              func(cmd *cobra.Command, args []string) error { return a.peek(cmd.Context(), args[0], limit, asJSON) },
	}
	cmd.Flags().IntVarP(&limit, "limit", "n", 10, "show at most `N` messages")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print records, as drain does")
	return cmd
}

func (a *app) peek(ctx context.Context, arg string, limit int, asJSON bool) error {
	if limit < 1 || limit > maxHeld {
		return fmt.Errorf("--limit is %d: pass 1 to %d", limit, maxHeld)
	}
	q, err := a.open(ctx, arg)
	if err != nil {
		return err
	}
	a.warnOfReceives(q)
	var msgs []*message
	err = withClient(q, a.console, verbatim, func(c *client) (err error) {
		msgs, err = c.Peek(ctx, limit)
		return err
	})
	switch {
	case ctx.Err() != nil:
		return cmp.Or(err, errInterrupted)
	case len(msgs) == 0 && err == nil:
		a.console.say("no messages to show in " + q.name())
		return nil
	}
	return cmp.Or(show(ctx, newOutput(a.stdout), msgs, asJSON), err)
}

// show writes a batch at a time, since all the text at once would take several times
// the memory of the messages.
func show(ctx context.Context, out output, msgs []*message, asJSON bool) (err error) {
	for batch := range slices.Chunk(msgs, lowlevel.MaxBatch) {
		switch {
		case asJSON:
			err = commitRecords(ctx, out, batch)
		case batch[0] == msgs[0]:
			err = out.commit(ctx, display(batch))
		default:
			err = out.commit(ctx, append([]byte("\n"), display(batch)...))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// display lays messages out for a person.
func display(msgs []*message) []byte {
	var lines []string
	field := func(label, value string) {
		if value != "" {
			lines = append(lines, fmt.Sprintf("%-10s %s", label, value))
		}
	}
	for i, m := range msgs {
		if i > 0 {
			lines = append(lines, "")
		}
		field("id", m.ID)
		field("sent", m.SentAt.UTC().Format(time.RFC3339))
		field("receives", fmt.Sprint(m.ReceiveCount))
		field("group", m.GroupID)
		field("source", m.DeadLetterSource)
		field("trace", m.TraceHeader)
		for _, name := range slices.Sorted(maps.Keys(m.Attributes)) {
			a := m.Attributes[name]
			if isBinary(a.Type) {
				a.Value = fmt.Sprintf("0x%x", a.Value)
			}
			field("attribute", fmt.Sprintf("%s (%s) = %s", name, a.Type, a.Value))
		}
		field("body", m.Body)
	}
	return escapedLines(lines...)
}
