package contestant

import (
	"context"
	"errors"

	"gocloud.dev/pubsub"
	"gocloud.dev/pubsub/awssnssqs"
	"golang.org/x/sync/errgroup"

	"github.com/sqstream/sqstream/bench/internal/work"
)

// gocloudReceive has the shape that gocloud.dev's guide gives for concurrent
// handlers: one loop receives, and starts a bounded number of goroutines.
func gocloudReceive(ctx context.Context, r run) error {
	sub := awssnssqs.OpenSubscription(ctx, r.api, r.queueURL, &awssnssqs.SubscriptionOptions{Raw: true, WaitTime: longPoll})
	handlers, receiving := errgroup.WithContext(ctx)
	handlers.SetLimit(r.Workers)
	for {
		m, err := sub.Receive(receiving)
		if err != nil {
			return errors.Join(handlers.Wait(), unlessStopped(ctx, err), sub.Shutdown(context.WithoutCancel(ctx)))
		}
		handlers.Go(func() error {
			defer m.Ack()
			return r.decodeAndHandle(m.Body)
		})
	}
}

func gocloudSend(ctx context.Context, r run) error {
	topic := awssnssqs.OpenSQSTopic(ctx, r.api, r.queueURL, nil)
	err := r.sendEach(ctx, func(ctx context.Context, o work.Order) error {
		return topic.Send(ctx, &pubsub.Message{Body: work.Encode(o)})
	})
	return errors.Join(err, topic.Shutdown(context.WithoutCancel(ctx)))
}
