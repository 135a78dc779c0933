package main

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/aws/smithy-go"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/highlevel"
	"github.com/sqstream/sqstream/lowlevel"
)

const (
	// lookupTimeout bounds the requests that the tool makes by itself.
	lookupTimeout = 15 * time.Second
	// lease is how long messages stay hidden if the tool is killed.
	lease = 30 * time.Second
	// maxHeld stays below the 120,000 messages that SQS lets a queue have in flight.
	maxHeld = 100_000
)

type (
	client  = highlevel.Client[string]
	message = sqstream.Message[string]
)

// verbatim passes every body through, even those that [sqstream.String] refuses.
var verbatim = sqstream.NewCodec(identity, identity)

func identity(body string) (string, error) { return body, nil }

// queue is a queue that exists, as far as the caller's role can tell.
type queue struct {
	api *sqs.Client
	url string
	// opened is its status at the start, or zero if the role may not read that.
	opened status
}

func (q *queue) name() string { return path.Base(q.url) }
func (q *queue) fifo() bool   { return strings.HasSuffix(q.url, ".fifo") }

// is reports whether q and other are one queue, however each was spelled.
func (q *queue) is(other *queue) bool {
	return q.url == other.url || q.opened.arn != "" && q.opened.arn == other.opened.arn
}

// open finds the queue that a QUEUE argument names.
func (a *app) open(ctx context.Context, arg string) (*queue, error) {
	ref, err := parseQueue(arg)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	api, err := a.connect(ctx, a.endpoint, ref)
	if err != nil {
		return nil, err
	}
	q := &queue{api: api, url: ref.url}
	if q.url == "" {
		low := lowlevel.New(api)
		defer low.Close()
		q.url, err = low.GetQueueURL(ctx, ref.name, ref.account)
	}
	if err == nil {
		if q.opened, err = q.status(ctx); denied(err) {
			err = nil // Sending and receiving need no such permission.
		}
	}
	if _, missing := errors.AsType[*types.QueueDoesNotExist](err); missing {
		return nil, fmt.Errorf("queue %s does not exist in %s: check its name, region and account", arg, api.Options().Region)
	}
	if err != nil {
		return nil, fmt.Errorf("queue %s: %w", arg, err)
	}
	return q, nil
}

func denied(err error) bool {
	failure, ok := errors.AsType[smithy.APIError](err)
	return ok && strings.Contains(failure.ErrorCode(), "AccessDenied")
}

// withClient calls use with a client for q. It then closes the client, which
// releases every message that is still held.
func withClient[T any](q *queue, c *console, codec sqstream.Codec[T], use func(*highlevel.Client[T]) error, opts ...highlevel.Option) error {
	opts = append(opts, highlevel.WithOnError(c.warn), highlevel.WithVisibilityTimeout(lease), highlevel.WithMaxInFlight(maxHeld))
	client, err := highlevel.New(q.api, q.url, codec, opts...)
	if err != nil {
		return err
	}
	err = use(client)
	closeErr := client.Close(context.Background())
	if err == nil {
		return closeErr
	}
	if closeErr != nil {
		c.warn(closeErr)
	}
	return err
}

// warnOfReceives says so if looking at q's messages can dead-letter them.
func (a *app) warnOfReceives(q *queue) {
	switch s := q.opened; {
	case s.arn == "":
		a.console.warn(fmt.Errorf("the attributes of %s cannot be read: if it has a redrive policy, looking at a message counts as a receive", q.name()))
	case s.deadLetterQueue != "":
		a.console.warn(fmt.Errorf("%s has a redrive policy: looking at a message counts as a receive, and after %s it goes to the dead-letter queue %s",
			q.name(), count(s.maxReceives, "receive"), s.deadLetterQueue))
	}
}
