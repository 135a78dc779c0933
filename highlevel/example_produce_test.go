package highlevel_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/sqstream/sqstream"
)

func ExampleClient_Produce() {
	ctx := context.Background()
	client := exampleClient("orders.fifo")
	defer client.Close(ctx)

	var ids []string
	for range 2 {
		sent, err := client.Produce(ctx, "tea",
			sqstream.WithGroup("table-4"),
			sqstream.WithDedupID("order-7"),
			sqstream.WithAttribute("source", "web"))
		if err != nil {
			log.Fatal(err)
		}
		ids = append(ids, sent.ID)
	}
	fmt.Println("the repeat was dropped:", ids[0] == ids[1])
	// Output: the repeat was dropped: true
}

func ExampleClient_BatchProduce() {
	ctx := context.Background()
	client := exampleClient("orders")
	defer client.Close(ctx)

	msgs := []sqstream.Outgoing[string]{{Body: "tea"}, {Body: ""}, {Body: "cocoa"}}
	results, err := client.BatchProduce(ctx, msgs)
	fmt.Println("some were invalid:", errors.Is(err, sqstream.ErrInvalidMessage))
	for i, sent := range results {
		fmt.Printf("%q sent: %t\n", msgs[i].Body, sent.Err == nil)
	}
	// Output:
	// some were invalid: true
	// "tea" sent: true
	// "" sent: false
	// "cocoa" sent: true
}

func ExampleClient_ProduceStream() {
	ctx := context.Background()
	client := exampleClient("orders")
	defer client.Close(ctx)

	in := make(chan sqstream.Outgoing[string])
	go func() {
		defer close(in)
		for i := range 100 {
			in <- sqstream.Outgoing[string]{Body: fmt.Sprint("order ", i)}
		}
	}()

	accepted := 0
	for sent := range client.ProduceStream(ctx, in) {
		if sent.Err != nil {
			log.Print(sent.Err)
			continue
		}
		accepted++
	}
	fmt.Println(accepted, "accepted")
	// Output: 100 accepted
}
