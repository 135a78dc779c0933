// Quickstart produces typed orders and consumes them through a channel.
//
//	go run ./examples/quickstart             # an in-memory SQS
//	go run ./examples/quickstart -queue URL  # the standard AWS configuration
//
// It deletes only the orders that it sent, and gives up after 30 seconds. Choose
// a queue that nothing depends on all the same: other messages are hidden while
// it runs, and receiving them counts toward the queue's redrive policy.
package main

import (
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/highlevel"
	"github.com/sqstream/sqstream/sqstest"
)

// Order is what the queue carries, as JSON.
type Order struct {
	ID   int    `json:"id"`
	Item string `json:"item"`
}

// tagAttribute tells this run's orders from whatever else is in the queue.
const tagAttribute = "quickstart-run"

func main() {
	queueURL := flag.String("queue", "", "`URL` of an SQS queue (default: an in-memory one)")
	flag.Parse()

	ctx, cancel := signal.NotifyContext(context.Background(), os.Interrupt)
	defer cancel()
	if err := run(ctx, os.Stdout, *queueURL); err != nil {
		fmt.Fprintln(os.Stderr, "quickstart:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, out io.Writer, queueURL string) (err error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()

	api, queueURL, err := connect(ctx, queueURL)
	if err != nil {
		return err
	}
	orders, err := highlevel.New(api, queueURL, sqstream.JSON[Order]())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, orders.Close(context.Background())) }()

	tag := rand.Text()
	pending := map[int]bool{}
	for _, order := range []Order{{1, "tea"}, {2, "coffee"}, {3, "cocoa"}} {
		opts := []sqstream.SendOption{sqstream.WithAttribute(tagAttribute, tag)}
		if strings.HasSuffix(queueURL, ".fifo") {
			opts = append(opts, sqstream.WithGroup(tag), sqstream.WithDedupID(rand.Text()))
		}
		if _, err := orders.Produce(ctx, order, opts...); err != nil {
			return err
		}
		pending[order.ID] = true
		fmt.Fprintf(out, "produced order %d: %s\n", order.ID, order.Item)
	}

	var others []*sqstream.Message[Order]
	msgs, stop := orders.Reads(ctx)
	for m := range msgs {
		if m.Attributes[tagAttribute].Value != tag {
			others = append(others, m) // Not ours. Held, it cannot keep coming back.
			continue
		}
		fmt.Fprintf(out, "consumed order %d: %s\n", m.Body.ID, m.Body.Item)
		m.Done(nil) // nil deletes the message; an error would retry it later.
		if delete(pending, m.Body.ID); len(pending) == 0 {
			break
		}
	}
	for _, m := range others {
		m.Done(sqstream.RetryAfter(0, nil)) // Back to the queue.
	}
	if err := stop(); err != nil { // It waits for the deletes.
		return err
	}
	if len(pending) > 0 {
		return fmt.Errorf("%d orders did not come back (does the queue have a delay, a backlog or another consumer?): %w", len(pending), context.Cause(ctx))
	}

	stats := orders.Stats()
	fmt.Fprintf(out, "%d sent, %d deleted\n", stats.Sent, stats.Deleted)
	return nil
}

// connect returns an SDK client and its queue, in memory if queueURL is empty.
func connect(ctx context.Context, queueURL string) (*sqs.Client, string, error) {
	if queueURL == "" {
		srv := sqstest.NewServer()
		return srv.Client(), srv.CreateQueue("orders", nil), nil
	}
	cfg, err := config.LoadDefaultConfig(ctx)
	if err != nil {
		return nil, "", err
	}
	// The client would take missing credentials for a passing fault, and retry.
	if _, err := cfg.Credentials.Retrieve(ctx); err != nil {
		return nil, "", fmt.Errorf("no AWS credentials (leave out -queue to run without any): %w", err)
	}
	return sqs.NewFromConfig(cfg), queueURL, nil
}
