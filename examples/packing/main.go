// Packing moves the same small records through a queue twice, one to a message and
// then packed into SQS's 64 KiB billing unit, and prints what each way was billed.
//
//	go run ./examples/packing
//
// The price of packing is that records share their message's fate: if one fails,
// all of them are delivered again.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/highlevel"
	"github.com/sqstream/sqstream/sqstest"
	"github.com/sqstream/sqstream/stream"
)

// Reading is a record of about 40 bytes.
type Reading struct {
	Sensor  string  `json:"sensor"`
	Celsius float64 `json:"celsius"`
}

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer) error {
	readings := make([]Reading, 10_000)
	singles := make([]sqstream.Outgoing[[]Reading], len(readings))
	for i := range readings {
		readings[i] = Reading{Sensor: fmt.Sprintf("sensor-%04d", i), Celsius: 21.5}
		singles[i].Body = readings[i : i+1]
	}
	packs := sqstream.PackJSON(readings, sqstream.BillingUnit)

	singlesBill, err := roundTrip(ctx, singles, len(readings))
	if err != nil {
		return err
	}
	packsBill, err := roundTrip(ctx, packs, len(readings))
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "%d readings sent, received and deleted\n", len(readings))
	fmt.Fprintf(out, "one by one: %5d messages, %4d billed requests\n", len(singles), singlesBill)
	fmt.Fprintf(out, "packed:     %5d messages, %4d billed requests\n", len(packs), packsBill)
	fmt.Fprintf(out, "saved: %d requests\n", singlesBill-packsBill)
	return nil
}

// roundTrip sends msgs through a new server, consumes the readings in them, and
// returns the requests that the server billed.
func roundTrip(ctx context.Context, msgs []sqstream.Outgoing[[]Reading], readings int) (billed int, _ error) {
	srv := sqstest.NewServer()
	client, err := highlevel.New(srv.Client(), srv.CreateQueue("readings", nil), sqstream.JSON[[]Reading]())
	if err != nil {
		return 0, err
	}
	defer client.Close(ctx)

	if _, err := client.BatchProduce(ctx, msgs); err != nil {
		return 0, err
	}

	reading, stopReading := context.WithCancel(ctx)
	defer stopReading()
	received, stop := client.ReadsAsync(reading)
	// Split hands over single readings, and acks a message once all of its own succeed.
	stream.ForEach(stream.Split(received), 1, func(context.Context, *sqstream.Message[Reading]) error {
		if readings--; readings == 0 {
			stopReading() // A service would run until it is told to stop.
		}
		return nil
	})
	err = stop()
	return srv.Usage().Billed, err
}
