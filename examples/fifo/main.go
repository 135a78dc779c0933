// Fifo keeps a ledger for each customer. Customers are served in parallel, and
// each one's entries are booked in order, even when one of them has to be retried.
//
//	go run ./examples/fifo
package main

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/highlevel"
	"github.com/sqstream/sqstream/sqstest"
)

// Entry is a deposit or a withdrawal. Seq counts a customer's entries from 1.
type Entry struct {
	Customer    string
	Seq, Amount int
}

// Booked in any other order, these could overdraw an account.
var entries = []Entry{
	{"customer-a", 1, +100},
	{"customer-b", 1, +50},
	{"customer-a", 2, -70},
	{"customer-b", 2, +25},
	{"customer-b", 3, -75},
	{"customer-a", 3, -30},
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	srv := sqstest.NewServer()
	client, err := highlevel.New(srv.Client(), srv.CreateQueue("ledger.fifo", nil), sqstream.JSON[Entry](),
		highlevel.WithOnError(func(err error) { fmt.Println("reported:", errors.Unwrap(err)) }))
	if err != nil {
		return err
	}
	defer client.Close(ctx)

	for _, e := range entries {
		_, err := client.Produce(ctx, e,
			sqstream.WithGroup(e.Customer),                                // Order holds within a group.
			sqstream.WithDedupID(fmt.Sprintf("%s/%d", e.Customer, e.Seq))) // Sending it again is harmless.
		if err != nil {
			return err
		}
	}

	consuming, stop := context.WithCancel(ctx)
	defer stop()
	var books ledger
	err = client.ConsumeGroups(consuming, 8, func(_ context.Context, m *sqstream.Message[Entry]) error {
		if m.Body == (Entry{"customer-b", 2, +25}) && m.ReceiveCount == 1 {
			// This customer's withdrawal waits for the retry. The other customer does not.
			return sqstream.RetryAfter(0, errors.New("customer-b's account is locked"))
		}
		if books.book(m.Body) == len(entries) {
			stop() // A service would run until it is told to stop.
		}
		return nil
	})
	books.print()
	return err
}
