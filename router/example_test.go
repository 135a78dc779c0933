package router_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/router"
)

type Order struct {
	ID int `json:"id"`
}

func printOrder(_ context.Context, m *sqstream.Message[Order]) error {
	fmt.Println("order", m.Body.ID)
	return nil
}

// deliver stands in for a client's ConsumeAsync(ctx, workers, r.Dispatch).
func deliver(r *router.Router, body string) {
	ctx := context.Background()
	if err := r.Dispatch(ctx, sqstream.NewMessage(ctx, body, sqstream.Metadata{}, nil)); err != nil {
		fmt.Println(err)
	}
}

func ExampleNew() {
	r := router.New()
	router.Handle(r, router.Key{Type: "order", SubType: "paid"}, sqstream.JSON[Order](), printOrder)

	deliver(r, `{"type":"order","subType":"paid","id":7}`)
	deliver(r, `{"type":"order","subType":"lost","id":8}`)
	// Output:
	// order 7
	// router: no route for type "order", subtype "lost"
}

func ExampleHandle() {
	r := router.New()
	remove := router.Handle(r, router.Key{Type: "order"}, sqstream.JSON[Order](), printOrder) // every subtype

	deliver(r, `{"type":"order","subType":"paid","id":7}`)
	remove()
	deliver(r, `{"type":"order","subType":"paid","id":8}`)
	// Output:
	// order 7
	// router: no route for type "order", subtype "paid"
}

func ExampleRouter_Dispatch() {
	r := router.New()
	router.Handle(r, router.Key{Type: "order"}, sqstream.JSON[Order](), printOrder)
	router.Handle(r, router.Key{Type: "order"}, sqstream.String(), func(context.Context, *sqstream.Message[string]) error {
		return errors.New("the audit log is down")
	})

	ctx := context.Background()
	m := sqstream.NewMessage(ctx, `{"type":"order","id":7}`, sqstream.Metadata{}, nil)
	fmt.Println(r.Dispatch(ctx, m))
	// Output:
	// order 7
	// the audit log is down
}

func ExampleWithFields() {
	r := router.New(router.WithFields("meta.kind", "meta.version"))
	router.Handle(r, router.Key{Type: "order", SubType: "2"}, sqstream.JSON[Order](), printOrder)

	deliver(r, `{"meta":{"kind":"order","version":2},"id":7}`)
	// Output: order 7
}

func ExampleWithAttributes() {
	r := router.New(router.WithAttributes("event", ""))
	router.Handle(r, router.Key{Type: "order"}, sqstream.JSON[Order](), printOrder)

	ctx := context.Background()
	meta := sqstream.Metadata{Attributes: map[string]sqstream.Attribute{"event": {Value: "order"}}}
	fmt.Println(r.Dispatch(ctx, sqstream.NewMessage(ctx, `{"id":7}`, meta, nil)))
	// Output:
	// order 7
	// <nil>
}

func ExampleWithEnvelope() {
	// Package ext/envelope has this codec ready: envelope.EventBridge(sqstream.String()).
	detail := sqstream.NewCodec(nil, func(body string) (string, error) {
		var event struct{ Detail json.RawMessage }
		err := json.Unmarshal([]byte(body), &event)
		return string(event.Detail), err
	})
	r := router.New(router.WithEnvelope(detail), router.WithFields("detail-type", "status"))
	router.Handle(r, router.Key{Type: "Order Changed", SubType: "paid"}, sqstream.JSON[Order](), printOrder)

	deliver(r, `{"detail-type":"Order Changed","detail":{"status":"paid","id":7}}`)
	// Output: order 7
}

func ExampleWithFallback() {
	r := router.New(router.WithFallback(func(_ context.Context, m *sqstream.Message[string]) error {
		fmt.Println("discarding", m.Body)
		return nil
	}))

	deliver(r, `{"type":"ping"}`)
	// Output: discarding {"type":"ping"}
}
