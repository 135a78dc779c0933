package highlevel_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/netip"
	"time"

	"golang.org/x/time/rate"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/ack"
	"github.com/sqstream/sqstream/highlevel"
	"github.com/sqstream/sqstream/sqstest"
)

// exampleClient returns a client of strings for a new in-memory queue.
func exampleClient(name string, opts ...highlevel.Option) *highlevel.Client[string] {
	srv := sqstest.NewServer()
	client, err := highlevel.New(srv.Client(), srv.CreateQueue(name, nil), sqstream.String(), opts...)
	if err != nil {
		log.Fatal(err)
	}
	return client
}

// exampleFill sends bodies in order, in one group.
func exampleFill(client *highlevel.Client[string], group string, bodies ...string) {
	for _, body := range bodies {
		if _, err := client.Produce(context.Background(), body, sqstream.WithGroup(group)); err != nil {
			log.Fatal(err)
		}
	}
}

// exampleUntilSettled returns a context that ends once n messages have been deleted
// or have failed. A service would use one from signal.NotifyContext.
func exampleUntilSettled(client *highlevel.Client[string], n int64) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	go func() {
		defer cancel()
		for s := client.Stats(); s.Deleted+s.Failed < n && ctx.Err() == nil; s = client.Stats() {
			time.Sleep(time.Millisecond)
		}
	}()
	return ctx
}

func ExampleNew() {
	type Order struct {
		ID   int
		Item string
	}
	ctx := context.Background()
	srv := sqstest.NewServer() // On AWS, sqs.NewFromConfig(cfg) replaces srv.Client().

	orders, err := highlevel.New(srv.Client(), srv.CreateQueue("orders", nil), sqstream.JSON[Order]())
	if err != nil {
		log.Fatal(err)
	}
	defer orders.Close(ctx)

	if _, err := orders.Produce(ctx, Order{ID: 7, Item: "tea"}); err != nil {
		log.Fatal(err)
	}
	msgs, err := orders.Read(ctx, 1)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%+v\n", msgs[0].Body)
	msgs[0].Done(nil)
	// Output: {ID:7 Item:tea}
}

func ExampleNew_customCodec() {
	codec := sqstream.NewCodec(
		func(a netip.Addr) (string, error) { return a.String(), nil },
		netip.ParseAddr,
	)
	ctx := context.Background()
	srv := sqstest.NewServer()
	addresses, err := highlevel.New(srv.Client(), srv.CreateQueue("addresses", nil), codec)
	if err != nil {
		log.Fatal(err)
	}
	defer addresses.Close(ctx)

	if _, err := addresses.Produce(ctx, netip.IPv6Loopback()); err != nil {
		log.Fatal(err)
	}
	msgs, err := addresses.Read(ctx, 1)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(msgs[0].RawBody, msgs[0].Body.IsLoopback())
	msgs[0].Done(nil)
	// Output: ::1 true
}

// A rate limiter's Wait method is a gate.
func ExampleWithGate() {
	limiter := rate.NewLimiter(100, 1) // Messages a second, over all workers.
	client := exampleClient("mail", highlevel.WithGate(limiter.Wait))
	defer client.Close(context.Background())
	exampleFill(client, "", "welcome", "receipt")

	err := client.ConsumeAsync(exampleUntilSettled(client, 2), 8, func(_ context.Context, m *sqstream.Message[string]) error {
		fmt.Println("mailing", m.Body)
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Unordered output:
	// mailing welcome
	// mailing receipt
}

func ExampleWithAckMode() {
	client := exampleClient("orders", highlevel.WithAckMode(ack.Explicit))
	defer client.Close(context.Background())
	exampleFill(client, "", "tea")

	err := client.Consume(exampleUntilSettled(client, 1), func(ctx context.Context, m *sqstream.Message[string]) error {
		return client.Ack(ctx, m) // Returning nil without this would retry the message.
	})
	fmt.Println(client.Stats().Deleted, "deleted, error:", err)
	// Output: 1 deleted, error: <nil>
}

func ExampleClient_Stats() {
	ctx := context.Background()
	client := exampleClient("orders")
	defer client.Close(ctx)
	exampleFill(client, "", "tea", "coffee")
	msgs, err := client.Read(ctx, 1)
	if err != nil {
		log.Fatal(err)
	}

	s := client.Stats()
	fmt.Printf("%d sent, %d received, %d in flight\n", s.Sent, s.Received, s.InFlight)
	msgs[0].Done(nil)
	// Output: 2 sent, 1 received, 1 in flight
}

func ExampleClient_Close() {
	ctx := context.Background()
	client := exampleClient("orders")
	exampleFill(client, "", "tea")
	msgs, err := client.Read(ctx, 1)
	if err != nil {
		log.Fatal(err)
	}
	msgs[0].Done(nil) // Done does not wait for SQS, but Close does.

	if err := client.Close(ctx); err != nil {
		log.Fatal(err)
	}
	fmt.Println("deleted:", client.Stats().Deleted)
	_, err = client.Produce(ctx, "coffee")
	fmt.Println("closed:", errors.Is(err, sqstream.ErrClosed))
	// Output:
	// deleted: 1
	// closed: true
}
