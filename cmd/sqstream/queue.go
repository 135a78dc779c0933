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
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/sqstream/sqstream/lowlevel"
)

// lookupTimeout bounds the requests that the tool makes by itself.
const lookupTimeout = 15 * time.Second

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
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("queue %s: SQS did not answer within %v: check the endpoint and the network", arg, lookupTimeout)
	}
	if failure, unsent := errors.AsType[*smithyhttp.RequestSendError](err); unsent {
		return nil, fmt.Errorf("queue %s: cannot reach SQS: %w", arg, failure.Err)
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
