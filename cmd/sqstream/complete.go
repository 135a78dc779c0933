package main

import (
	"context"
	"path"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/spf13/cobra"
)

// completionTimeout is how long a shell is kept waiting for the names of queues.
const completionTimeout = 2 * time.Second

// completeQueues completes the first n arguments with queue names, and the others
// as rest says.
func (a *app) completeQueues(n int, rest cobra.ShellCompDirective) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) >= n {
			return nil, rest
		}
		return a.queueNames(cmd.Context(), prefix), cobra.ShellCompDirectiveNoFileComp
	}
}

// queueNames returns nothing on a failure, which the command itself will explain.
func (a *app) queueNames(ctx context.Context, prefix string) (names []string) {
	ctx, cancel := context.WithTimeout(ctx, completionTimeout)
	defer cancel()
	api, err := a.connect(ctx, a.endpoint, queueRef{})
	if err != nil {
		return nil
	}
	out, err := api.ListQueues(ctx, &sqs.ListQueuesInput{QueueNamePrefix: &prefix})
	if err != nil {
		return nil
	}
	for _, url := range out.QueueUrls {
		names = append(names, strings.TrimSuffix(string(escapedLines(path.Base(url))), "\n"))
	}
	return names
}
