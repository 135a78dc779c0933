package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sqstream/sqstream/highlevel"
)

const maxDelay = 15 * time.Minute

type sendFlags struct {
	group      string
	delay      time.Duration
	attributes []string
	records    bool
}

func (a *app) sendCommand() *cobra.Command {
	var f sendFlags
	cmd := &cobra.Command{
		Use:   "send QUEUE [FILE]",
		Short: "Send one message for each line of a file or standard input",
		Long: `Send one message for each line of FILE, or of standard input. Blank lines are skipped.

A line that cannot be sent is reported with its number, and the others are sent.
On a FIFO queue its group stops there. Identical lines are all sent.`,
		Example:           "  echo '{\"id\":7}' | sqstream send orders\n  sqstream send orders --records saved.jsonl",
		Args:              takes(1, 2),
		ValidArgsFunction: a.completeQueues(1, cobra.ShellCompDirectiveDefault),
		RunE:              func(cmd *cobra.Command, args []string) error { return a.send(cmd.Context(), args, f) },
	}
	cmd.Flags().StringVar(&f.group, "group", "", "group `ID` of every message; a FIFO queue needs one")
	cmd.Flags().DurationVar(&f.delay, "delay", 0, "hide each message for this long, up to 15m; not on a FIFO queue")
	cmd.Flags().StringArrayVar(&f.attributes, "attribute", nil, "add a String attribute, as `NAME=VALUE`; may be repeated")
	cmd.Flags().BoolVar(&f.records, "records", false, "read the records that drain writes")
	return cmd
}

func (a *app) send(ctx context.Context, args []string, f sendFlags) error {
	input := a.stdin
	if len(args) > 1 && args[1] != "-" {
		file, err := os.Open(args[1])
		if err != nil {
			return err
		}
		defer file.Close()
		input = file
	}
	q, err := a.open(ctx, args[0])
	if err != nil {
		return err
	}
	d, err := f.drafter(q.fifo())
	if err != nil {
		return err
	}
	u := &upload{console: a.console, fifo: q.fifo(), stopped: make(map[string]bool)}
	stop := func() {}
	if keyboard, ok := input.(io.Writer); !ok || !isTerminal(keyboard) { // A bar would erase what is typed.
		stop = a.console.progress("sending", &u.sent, 0)
	}
	err = withClient(q, a.console, draftCodec, func(c *highlevel.Client[draft]) error { return u.run(ctx, c, d.drafts(input)) })
	stop()
	a.console.say(fmt.Sprintf("sent %s to %s", count(u.sent.Load(), "message"), q.name()))
	return err
}

// drafter refuses the flags that would make every line fail.
func (f sendFlags) drafter(fifo bool) (*drafter, error) {
	switch {
	case f.delay < 0 || f.delay > maxDelay:
		return nil, fmt.Errorf("--delay is %v: pass 0 to %v", f.delay, maxDelay)
	case fifo && f.delay != 0:
		return nil, errors.New("a FIFO queue takes no --delay: set DelaySeconds on the queue")
	case fifo && f.group == "" && !f.records:
		return nil, errors.New("a FIFO queue needs a group: pass --group")
	}
	d := &drafter{fifo: fifo, records: f.records, group: f.group, delay: f.delay, attributes: make(map[string]recordAttribute)}
	for _, pair := range f.attributes {
		name, value, _ := strings.Cut(pair, "=")
		if name == "" || value == "" {
			return nil, fmt.Errorf("--attribute %q is not NAME=VALUE", pair)
		}
		d.attributes[name] = recordAttribute{Type: "String", Value: value}
	}
	return d, nil
}
