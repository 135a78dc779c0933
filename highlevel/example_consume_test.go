package highlevel_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"sync"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/highlevel"
)

func ExampleClient_Consume() {
	client := exampleClient("steps.fifo")
	defer client.Close(context.Background())
	exampleFill(client, "tea", "boil", "steep", "pour")

	ctx := exampleUntilSettled(client, 3)
	err := client.Consume(ctx, func(_ context.Context, m *sqstream.Message[string]) error {
		fmt.Println(m.Body)
		return nil // This deletes the message.
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// boil
	// steep
	// pour
}

func ExampleClient_ConsumeAsync() {
	client := exampleClient("orders", highlevel.WithOnError(func(err error) {
		if failure, ok := errors.AsType[*sqstream.MessageError](err); ok {
			fmt.Printf("%s will be retried: %v\n", failure.RawBody, failure.Err)
		}
	}))
	defer client.Close(context.Background())
	exampleFill(client, "", "tea", "coffee", "cocoa")

	ctx := exampleUntilSettled(client, 3)
	err := client.ConsumeAsync(ctx, 8, func(_ context.Context, m *sqstream.Message[string]) error {
		if m.Body == "cocoa" {
			return errors.New("out of stock")
		}
		fmt.Println("served", m.Body)
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Unordered output:
	// served tea
	// served coffee
	// cocoa will be retried: out of stock
}

func ExampleClient_ConsumeGroups() {
	client := exampleClient("steps.fifo")
	defer client.Close(context.Background())
	exampleFill(client, "tea", "boil", "steep", "pour")
	exampleFill(client, "coffee", "grind", "brew")

	var mu sync.Mutex // Different groups run at the same time.
	steps := map[string][]string{}
	ctx := exampleUntilSettled(client, 5)
	err := client.ConsumeGroups(ctx, 8, func(_ context.Context, m *sqstream.Message[string]) error {
		mu.Lock()
		defer mu.Unlock()
		steps[m.GroupID] = append(steps[m.GroupID], m.Body)
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(steps)
	// Output: map[coffee:[grind brew] tea:[boil steep pour]]
}

func ExampleClient_ConsumeBatch() {
	client := exampleClient("orders")
	defer client.Close(context.Background())
	exampleFill(client, "", "cocoa", "tea", "coffee")

	type message = *sqstream.Message[string]
	ctx := exampleUntilSettled(client, 2)
	err := client.ConsumeBatch(ctx, 2, func(_ context.Context, batch []message) (acked []message, _ error) {
		for _, m := range batch {
			if m.Body != "cocoa" { // What is left out is retried.
				acked = append(acked, m)
			}
		}
		return acked, nil
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(client.Stats().Deleted, "of 3 deleted")
	// Output: 2 of 3 deleted
}
