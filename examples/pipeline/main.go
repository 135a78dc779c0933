// Pipeline reads orders, prices them in parallel, stores them in bulk and forwards
// them to a second queue. An order is deleted only after all of that, and a row
// that the store refuses is retried alone.
//
//	go run ./examples/pipeline
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"sync/atomic"
	"time"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/highlevel"
	"github.com/sqstream/sqstream/sqstest"
	"github.com/sqstream/sqstream/stream"
)

// Order is what the first queue carries.
type Order struct{ ID, Quantity int }

// Invoice is a priced order, which the second queue carries.
type Invoice struct{ OrderID, Cents int }

const backlog = 100

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	srv := sqstest.NewServer()
	ordersURL, invoicesURL := srv.CreateQueue("orders", nil), srv.CreateQueue("invoices", nil)
	for id := range backlog {
		srv.Put(ordersURL, sqstest.Message{Body: fmt.Sprintf(`{"ID":%d,"Quantity":2}`, id)})
	}

	orders, err := highlevel.New(srv.Client(), ordersURL, sqstream.JSON[Order](),
		highlevel.WithBackoff(func(int) time.Duration { return 0 }), // The default waits for a lease.
		highlevel.WithOnError(func(err error) { fmt.Println("reported:", errors.Unwrap(err)) }))
	if err != nil {
		return err
	}
	defer orders.Close(ctx)
	invoices, err := highlevel.New(srv.Client(), invoicesURL, sqstream.JSON[Invoice]())
	if err != nil {
		return err
	}
	defer invoices.Close(ctx)

	reading, stopReading := context.WithCancel(ctx)
	defer stopReading()
	var forwarded atomic.Int64
	forward := func(ctx context.Context, m *sqstream.Message[Invoice]) error {
		_, err := invoices.Produce(ctx, m.Body)
		if err == nil && forwarded.Add(1) == backlog {
			stopReading() // A service would run until it is told to stop.
		}
		return err // nil, at last, deletes the order.
	}
	db := table{rows: map[int]Invoice{}}

	msgs, stop := orders.ReadsAsync(reading)
	priced := stream.Map(msgs, 16, price)
	stored := stream.MapBatch(priced, 25, 50*time.Millisecond, 1, db.store)
	stream.ForEach(stored, 16, forward)
	if err := stop(); err != nil {
		return err
	}

	fmt.Println("deliveries:", orders.Stats().Received)
	fmt.Println("rows stored:", len(db.rows))
	fmt.Println("invoices forwarded:", len(srv.Messages(invoicesURL)))
	fmt.Println("orders left:", len(srv.Messages(ordersURL)))
	return nil
}

// price stands for a slow look-up, which is why it gets many workers.
func price(_ context.Context, m *sqstream.Message[Order]) (Invoice, error) {
	return Invoice{OrderID: m.Body.ID, Cents: 250 * m.Body.Quantity}, nil
}

// table stands for a database. Rows have a key, so storing one twice is harmless.
type table struct{ rows map[int]Invoice }

// store writes a batch, and returns a result for each member.
func (t table) store(_ context.Context, batch []*sqstream.Message[Invoice]) ([]Invoice, error) {
	stored := make([]Invoice, len(batch))
	for i, m := range batch {
		if m.Body.OrderID == 42 && m.ReceiveCount == 1 {
			m.Done(errors.New("row 42 is locked")) // Only this one leaves the pipeline.
			continue
		}
		t.rows[m.Body.OrderID], stored[i] = m.Body, m.Body
	}
	return stored, nil // An error here would retry the whole batch.
}
