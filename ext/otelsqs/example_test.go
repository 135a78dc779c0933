package otelsqs_test

import (
	"context"
	"fmt"
	"log"

	"go.opentelemetry.io/otel/propagation"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/ext/otelsqs"
	"github.com/sqstream/sqstream/highlevel"
	"github.com/sqstream/sqstream/sqstest"
)

func Example() {
	ctx := context.Background()
	srv := sqstest.NewServer()
	recorder := tracetest.NewSpanRecorder()

	orders, err := highlevel.New(srv.Client(), srv.CreateQueue("orders", nil), sqstream.String(), otelsqs.WithTelemetry(
		otelsqs.WithTracerProvider(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder))),
		otelsqs.WithPropagator(propagation.TraceContext{}),
	))
	if err != nil {
		log.Fatal(err)
	}
	defer orders.Close(ctx)

	if _, err := orders.Produce(ctx, "order 7"); err != nil {
		log.Fatal(err)
	}
	msgs, err := orders.Read(ctx, 1)
	if err != nil {
		log.Fatal(err)
	}
	msgs[0].Done(nil)

	send, process := recorder.Ended()[0], recorder.Ended()[1]
	fmt.Printf("%q is the parent of %q: %v\n", send.Name(), process.Name(), process.Parent().SpanID() == send.SpanContext().SpanID())
	// Output: "send orders" is the parent of "process orders": true
}
