package highlevel_test

import (
	"context"
	"fmt"
	"log"
)

func ExampleClient_Dequeue() {
	ctx := context.Background()
	client := exampleClient("steps.fifo")
	defer client.Close(ctx)
	exampleFill(client, "tea", "boil", "steep", "pour")

	steps, stop := client.Dequeue(ctx)
	for step := range steps {
		fmt.Println(step) // It is deleted already.
		if step == "pour" {
			break
		}
	}
	if err := stop(); err != nil {
		log.Fatal(err)
	}
	// Output:
	// boil
	// steep
	// pour
}

func ExampleClient_DequeueAsync() {
	ctx := context.Background()
	client := exampleClient("orders")
	defer client.Close(ctx)
	exampleFill(client, "", "tea", "coffee")

	orders, stop := client.DequeueAsync(ctx)
	fmt.Println(<-orders)
	fmt.Println(<-orders)
	if err := stop(); err != nil { // It would send back values that nobody took.
		log.Fatal(err)
	}
	// Unordered output:
	// tea
	// coffee
}

func ExampleClient_Peek() {
	ctx := context.Background()
	client := exampleClient("orders")
	defer client.Close(ctx)
	exampleFill(client, "", "tea")

	for range 2 {
		msgs, err := client.Peek(ctx, 1)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(msgs[0].Body, "on receive", msgs[0].ReceiveCount)
	}
	// Output:
	// tea on receive 1
	// tea on receive 2
}

func ExampleClient_Read() {
	ctx := context.Background()
	client := exampleClient("steps.fifo")
	defer client.Close(ctx)
	exampleFill(client, "tea", "boil", "steep", "pour")

	msgs, err := client.Read(ctx, 2)
	if err != nil {
		log.Print(err) // Good messages may come beside it.
	}
	for _, m := range msgs {
		fmt.Println(m.Body)
		m.Done(nil)
	}
	// Output:
	// boil
	// steep
}

func ExampleClient_Reads() {
	ctx := context.Background()
	client := exampleClient("steps.fifo")
	defer client.Close(ctx)
	exampleFill(client, "tea", "boil", "steep", "pour")

	msgs, stop := client.Reads(ctx)
	for m := range msgs {
		fmt.Println(m.Body)
		m.Done(nil) // The group's next message waits for this.
		if m.Body == "pour" {
			break
		}
	}
	if err := stop(); err != nil {
		log.Fatal(err)
	}
	// Output:
	// boil
	// steep
	// pour
}

func ExampleClient_ReadsAsync() {
	ctx := context.Background()
	client := exampleClient("orders")
	defer client.Close(ctx)
	exampleFill(client, "", "tea", "coffee")

	msgs, stop := client.ReadsAsync(ctx)
	seen := 0
	for m := range msgs {
		fmt.Println(m.Body)
		m.Done(nil)
		if seen++; seen == 2 {
			break
		}
	}
	if err := stop(); err != nil { // It waits for the acks.
		log.Fatal(err)
	}
	fmt.Println(client.Stats().Deleted, "deleted")
	// Unordered output:
	// tea
	// coffee
	// 2 deleted
}
