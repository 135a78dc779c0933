package highlevel_test

import (
	"context"
	"fmt"
	"log"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/highlevel"
	"github.com/sqstream/sqstream/sqstest"
)

func ExampleClient_Ack() {
	ctx := context.Background()
	client := exampleClient("orders")
	defer client.Close(ctx)
	exampleFill(client, "", "tea")
	msgs, err := client.Read(ctx, 1)
	if err != nil {
		log.Fatal(err)
	}

	// Unlike Done, Ack waits for SQS and says how it went.
	if err := client.Ack(ctx, msgs[0]); err != nil {
		log.Fatal(err)
	}
	fmt.Println(client.Stats().Deleted, "deleted")
	// Output: 1 deleted
}

func ExampleClient_BatchAck() {
	ctx := context.Background()
	client := exampleClient("orders")
	defer client.Close(ctx)
	exampleFill(client, "", "tea", "coffee", "cocoa")
	msgs, err := client.Read(ctx, 3)
	if err != nil {
		log.Fatal(err)
	}

	if err := client.BatchAck(ctx, msgs...); err != nil {
		log.Fatal(err)
	}
	fmt.Println(client.Stats().Deleted, "deleted")
	// Output: 3 deleted
}

func ExampleClient_Nack() {
	ctx := context.Background()
	client := exampleClient("orders")
	defer client.Close(ctx)
	exampleFill(client, "", "tea")

	for range 2 {
		msgs, err := client.Read(ctx, 1)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(msgs[0].Body, "on receive", msgs[0].ReceiveCount)
		if err := client.Nack(ctx, msgs[0], 0); err != nil {
			log.Fatal(err)
		}
	}
	// Output:
	// tea on receive 1
	// tea on receive 2
}

func ExampleClient_Move() {
	ctx := context.Background()
	srv := sqstest.NewServer()
	ordersURL, reviewURL := srv.CreateQueue("orders", nil), srv.CreateQueue("review", nil)
	srv.Put(ordersURL, sqstest.Message{Body: "900 teas"})
	client, err := highlevel.New(srv.Client(), ordersURL, sqstream.String())
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close(ctx)
	msgs, err := client.Read(ctx, 1)
	if err != nil {
		log.Fatal(err)
	}

	if err := client.Move(ctx, msgs[0], reviewURL); err != nil {
		log.Fatal(err)
	}
	fmt.Println("orders left:", len(srv.Messages(ordersURL)))
	fmt.Println("to review:", srv.Messages(reviewURL)[0].Body)
	// Output:
	// orders left: 0
	// to review: 900 teas
}
