package highlevel_test

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/highlevel"
	"github.com/sqstream/sqstream/lowlevel"
	"github.com/sqstream/sqstream/sqstest"
)

func quietClient(t *testing.T, api lowlevel.API, url string) *highlevel.Client[string] {
	client, err := highlevel.New(api, url, sqstream.String(), highlevel.WithOnError(func(error) {}))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = client.Close(context.Background()) })
	return client
}

func TestDeletesStayBatchedThroughAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := sqstest.NewServer()
		url := server.CreateQueue("q", nil)
		server.Put(url, slices.Repeat([]sqstest.Message{{Body: "a"}}, 100)...)
		client := quietClient(t, server.Client(), url)
		msgs, _ := client.Read(t.Context(), 100)
		var partial atomic.Int32
		time.AfterFunc(10*time.Second, server.Inject(func(r sqstest.Request) sqstest.Fault {
			if len(r.Entries)%10 != 0 {
				partial.Add(1)
			}
			return sqstest.Fault{Err: sqstest.ErrInternal}
		}))
		if err := client.BatchAck(t.Context(), msgs...); err != nil || len(msgs) != 100 || partial.Load() > 0 {
			t.Errorf("acked %d with %d part-filled requests: %v", len(msgs), partial.Load(), err)
		}
	})
}

// impatient answers every poll at once, with nothing.
type impatient struct {
	lowlevel.API
	polls atomic.Int32
}

func (i *impatient) ReceiveMessage(context.Context, *sqs.ReceiveMessageInput, ...func(*sqs.Options)) (*sqs.ReceiveMessageOutput, error) {
	i.polls.Add(1)
	time.Sleep(time.Millisecond)
	return &sqs.ReceiveMessageOutput{}, nil
}

func TestAServerThatIgnoresTheWaitIsNotPolledWithoutPause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := sqstest.NewServer()
		api := &impatient{API: server.Client()}
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		err := quietClient(t, api, server.CreateQueue("q", nil)).Consume(ctx, func(context.Context, *sqstream.Message[string]) error { return nil })
		if n := api.polls.Load(); err != nil || n < 10 || n > 110 {
			t.Errorf("%d polls in 10 s: %v", n, err)
		}
	})
}

func TestAttributesCountTowardTheBytesHeld(t *testing.T) {
	if testing.Short() {
		t.Skip("it moves 256 MiB")
	}
	server := sqstest.NewServer()
	url := server.CreateQueue("q", nil)
	heavy := sqstest.Message{Body: "a", Attributes: map[string]sqstest.Attribute{"load": {Type: "String", Value: strings.Repeat("x", 1<<20-100)}}}
	server.Put(url, slices.Repeat([]sqstest.Message{heavy}, 330)...)
	if msgs, err := quietClient(t, server.Client(), url).Read(t.Context(), 330); err != nil || len(msgs) == 0 || len(msgs) > 280 {
		t.Errorf("holding %d MiB: %v", len(msgs), err)
	}
}
