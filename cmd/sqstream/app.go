package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/spf13/cobra"
)

const (
	exitFailed      = 1
	exitInterrupted = 130
)

var errInterrupted = errors.New("interrupted")

// app is one run of the tool, and all that it knows of the world outside.
type app struct {
	stdin   io.Reader
	stdout  io.Writer
	console *console
	connect func(ctx context.Context, endpoint string, ref queueRef) (*sqs.Client, error)

	endpoint string
}

// run runs a command line, and returns the exit status. The end of ctx is Ctrl-C.
func (a *app) run(ctx context.Context, args []string) int {
	root := &cobra.Command{
		Use:   "sqstream",
		Short: "Send to, inspect, drain and redrive Amazon SQS queues",
		Long: `Send to, inspect, drain and redrive Amazon SQS queues.

A QUEUE is a name, a URL or an ARN. Credentials and the region come from the
standard AWS configuration, such as AWS_PROFILE and AWS_REGION.`,
		SilenceErrors:      true, // They go through the console, which escapes them.
		SilenceUsage:       true,
		DisableSuggestions: true,
	}
	if build, ok := debug.ReadBuildInfo(); ok {
		root.Version = build.Main.Version
	}
	root.PersistentFlags().StringVar(&a.endpoint, "endpoint", "", "`URL` of an SQS other than AWS's, such as http://"+defaultListen)
	root.AddCommand(a.serveCommand(), a.sendCommand(), a.peekCommand(), a.drainCommand(), a.redriveCommand(), a.statsCommand())
	root.SetFlagErrorFunc(usageError)
	root.SetArgs(args)
	root.SetOut(a.stdout)
	root.SetErr(a.console.w)

	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	a.console.say("sqstream: " + describe(err))
	if ctx.Err() != nil {
		return exitInterrupted
	}
	return exitFailed
}

// takes accepts from least to most arguments.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		return usageError(cmd, cobra.RangeArgs(least, most)(cmd, args))
	}
}

func usageError(cmd *cobra.Command, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w (usage: %s)", err, cmd.UseLine())
}
