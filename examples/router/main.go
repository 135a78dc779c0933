// Router dispatches the mixed events of one queue to typed handlers. An event
// that no handler takes is reported, and stays in the queue.
//
//	go run ./examples/router
package main

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/highlevel"
	"github.com/sqstream/sqstream/router"
	"github.com/sqstream/sqstream/sqstest"
)

// Payment is the event order/paid.
type Payment struct{ Order, Cents int }

// OrderEvent is what all events of type order have in common.
type OrderEvent struct {
	Order   int
	SubType string
}

// Signup is the event user/created.
type Signup struct{ Email string }

var events = []sqstest.Message{
	{Body: `{"type":"order","subType":"paid","order":7,"cents":1250}`},
	{Body: `{"type":"order","subType":"cancelled","order":8}`},
	{Body: `{"type":"user","subType":"created","email":"new@example.com"}`},
	{Body: `{"type":"coupon","subType":"issued"}`},
}

func routes() *router.Router {
	r := router.New() // It reads "type" and "subType" from the body.
	router.Handle(r, router.Key{Type: "order", SubType: "paid"}, sqstream.JSON[Payment](), ship)
	router.Handle(r, router.Key{Type: "user", SubType: "created"}, sqstream.JSON[Signup](), welcome)
	// Without a subtype this matches every order event, and runs in parallel with ship.
	router.Handle(r, router.Key{Type: "order"}, sqstream.JSON[OrderEvent](), audit)
	return r
}

func ship(_ context.Context, m *sqstream.Message[Payment]) error {
	fmt.Printf("ship: order %d, paid with %d cents\n", m.Body.Order, m.Body.Cents)
	return nil
}

func welcome(_ context.Context, m *sqstream.Message[Signup]) error {
	fmt.Println("welcome:", m.Body.Email)
	return nil
}

func audit(_ context.Context, m *sqstream.Message[OrderEvent]) error {
	fmt.Printf("audit: order %d was %s\n", m.Body.Order, m.Body.SubType)
	return nil
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	srv := sqstest.NewServer()
	url := srv.CreateQueue("events", nil)
	srv.Put(url, events...)

	// The client passes bodies on as text, and each route decodes its own type.
	client, err := highlevel.New(srv.Client(), url, sqstream.String(),
		highlevel.WithOnError(func(err error) { fmt.Println("reported:", errors.Unwrap(err)) }))
	if err != nil {
		return err
	}
	defer client.Close(ctx)

	// A service would pass r.Dispatch itself, and run until it is told to stop.
	consuming, stop := context.WithCancel(ctx)
	defer stop()
	r, seen := routes(), 0
	err = client.Consume(consuming, func(ctx context.Context, m *sqstream.Message[string]) error {
		if seen++; seen == len(events) {
			defer stop()
		}
		return r.Dispatch(ctx, m)
	})

	for _, m := range srv.Messages(url) {
		fmt.Println("still queued:", m.Body)
	}
	return err
}
