package main

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
)

// depth is SQS's approximate count of a queue's messages.
type depth struct {
	Visible  int64 `json:"visible"`
	InFlight int64 `json:"in_flight"`
	Delayed  int64 `json:"delayed"`
}

func (d depth) total() int64 { return d.Visible + d.InFlight + d.Delayed }

func (d depth) String() string {
	return fmt.Sprintf("%d visible, %d in flight, %d delayed", d.Visible, d.InFlight, d.Delayed)
}

// status is what a queue's attributes say at one moment.
type status struct {
	depth
	arn string
	// deadLetterQueue is a name. It and maxReceives are zero without a redrive policy.
	deadLetterQueue string
	maxReceives     int64
	// serverTime is SQS's clock, cut to the second, or zero if the reply had no date.
	serverTime time.Time
}

// status calls the SDK itself, since package lowlevel does not pass on a reply's date.
func (q *queue) status(ctx context.Context) (status, error) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	out, err := q.api.GetQueueAttributes(ctx, &sqs.GetQueueAttributesInput{
		QueueUrl: &q.url, AttributeNames: []types.QueueAttributeName{types.QueueAttributeNameAll},
	})
	if err != nil {
		return status{}, err
	}
	number := func(text string) int64 {
		n, _ := strconv.ParseInt(text, 10, 64)
		return n
	}
	s := status{arn: out.Attributes["QueueArn"], depth: depth{
		Visible:  number(out.Attributes["ApproximateNumberOfMessages"]),
		InFlight: number(out.Attributes["ApproximateNumberOfMessagesNotVisible"]),
		Delayed:  number(out.Attributes["ApproximateNumberOfMessagesDelayed"]),
	}}
	s.serverTime, _ = middleware.GetServerTime(out.ResultMetadata)
	if text := out.Attributes["RedrivePolicy"]; text != "" {
		var policy struct {
			DeadLetterTargetArn string
			MaxReceiveCount     json.Number
		}
		if err := json.Unmarshal([]byte(text), &policy); err != nil {
			return status{}, fmt.Errorf("read the redrive policy: %w", err)
		}
		s.deadLetterQueue = policy.DeadLetterTargetArn[strings.LastIndexByte(policy.DeadLetterTargetArn, ':')+1:]
		s.maxReceives = number(policy.MaxReceiveCount.String())
	}
	return s, nil
}

// sibling returns the queue of that name in q's account and region.
func (q *queue) sibling(name string) *queue {
	return &queue{api: q.api, url: strings.TrimSuffix(q.url, q.name()) + name}
}

// sayWhatIsLeft reports the messages that remain in q, if any, even after Ctrl-C.
func (a *app) sayWhatIsLeft(ctx context.Context, q *queue) {
	s, err := q.status(context.WithoutCancel(ctx))
	if err != nil {
		a.console.warn(fmt.Errorf("cannot tell what is left in %s: %w", q.name(), err))
	} else if s.total() > 0 {
		a.console.say(fmt.Sprintf("left in %s, by SQS's approximate count: %v", q.name(), s.depth))
	}
}
