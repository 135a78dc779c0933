package lambdasqs_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-lambda-go/events"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/ext/lambdasqs"
)

func ExampleHandler() {
	type Order struct{ Quantity int }
	ship := func(_ context.Context, m *sqstream.Message[Order]) error {
		if m.Body.Quantity > 10 {
			return errors.New("out of stock")
		}
		fmt.Println("shipped", m.ID)
		return nil
	}
	function := lambdasqs.Handler(sqstream.JSON[Order](), ship,
		lambdasqs.WithReportBatchItemFailures(), // only if the event source mapping has that setting
		lambdasqs.WithOnError(func(err error) { fmt.Println(errors.Unwrap(err)) }))

	// A program calls lambda.Start(function) instead.
	response, err := function(context.Background(), events.SQSEvent{Records: []events.SQSMessage{
		{MessageId: "a", Body: `{"Quantity":1}`},
		{MessageId: "b", Body: `{"Quantity":99}`},
	}})
	fmt.Println(response.BatchItemFailures, err)
	// Output:
	// shipped a
	// out of stock
	// [{b}] <nil>
}
