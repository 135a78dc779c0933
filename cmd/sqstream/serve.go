package main

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sqstream/sqstream/lowlevel"
	"github.com/sqstream/sqstream/sqstest"
)

const (
	loopback      = "127.0.0.1"
	defaultListen = loopback + ":9324"
)

func (a *app) serveCommand() *cobra.Command {
	var listen string
	var names []string
	cmd := &cobra.Command{
		Use:   "serve [--queue NAME...]",
		Short: "Run an in-memory SQS for local work",
		Long: `Run an in-memory SQS until Ctrl-C, and print the URL of each queue.

It checks no credentials, and keeps nothing when it ends. A name that ends in .fifo
makes a FIFO queue. Clients can create more queues.`,
		Example:           "  sqstream serve --queue orders payments.fifo",
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, more []string) error {
			if len(names) == 0 && len(more) > 0 {
				return usageError(cmd, fmt.Errorf("unexpected argument %q", more[0]))
			}
			return a.serve(cmd.Context(), listen, append(names, more...))
		},
	}
	cmd.Flags().StringVar(&listen, "listen", defaultListen, "`HOST:PORT` to listen on; no host means "+loopback+", and port 0 any free one")
	cmd.Flags().StringSliceVar(&names, "queue", nil, "create a queue for each `NAME`")
	return cmd
}

func (a *app) serve(ctx context.Context, listen string, names []string) error {
	host, port, err := net.SplitHostPort(listen)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(cmp.Or(host, loopback), port))
	if err != nil {
		return err
	}
	defer listener.Close()
	endpoint := "http://" + listener.Addr().String()

	fake := sqstest.NewServer(sqstest.WithSeed(rand.Uint64())) // Or a restart would repeat message ids.
	urls, err := createQueues(ctx, fake, endpoint, names)
	if err != nil {
		return err
	}
	a.console.say("serving SQS at " + endpoint)
	if _, err := a.stdout.Write(escapedLines(urls...)); err != nil {
		return err
	}
	server := &http.Server{Handler: fake, ReadHeaderTimeout: time.Minute}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); ctx.Err() == nil {
		return err
	}
	return nil
}

// createQueues goes through the API, where a bad name is an error and not a panic.
func createQueues(ctx context.Context, fake *sqstest.Server, endpoint string, names []string) (urls []string, _ error) {
	api := lowlevel.New(fake.Client())
	defer api.Close()
	for _, name := range names {
		attributes := map[string]string{}
		if strings.HasSuffix(name, ".fifo") {
			attributes["FifoQueue"] = "true"
		}
		created, err := api.CreateQueue(ctx, name, attributes)
		if err != nil {
			return nil, fmt.Errorf("--queue %q: %w", name, err)
		}
		u, err := url.Parse(created)
		if err != nil {
			return nil, err
		}
		urls = append(urls, endpoint+u.Path)
	}
	return urls, nil
}
