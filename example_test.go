package sqstream_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strconv"
	"time"

	"github.com/sqstream/sqstream"
)

func ExampleJSON() {
	type Order struct {
		ID int `json:"id"`
	}
	codec := sqstream.JSON[Order]()

	fmt.Println(codec.Encode(Order{ID: 7}))
	_, err := codec.Decode("null") // encoding/json would make an empty order of it.
	fmt.Println(err)
	// Output:
	// {"id":7} <nil>
	// the body is null, which a sqstream_test.Order cannot be
}

func ExampleBytes() {
	fmt.Println(sqstream.Bytes().Encode([]byte{0, 1, 2}))
	// Output: AAEC <nil>
}

func ExampleNewCodec() {
	codec := sqstream.NewCodec(
		func(n int) (string, error) { return strconv.Itoa(n), nil },
		strconv.Atoi,
	)
	n, err := codec.Decode("41")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(codec.Encode(n + 1))
	// Output: 42 <nil>
}

// A message made by hand tests code that settles messages, with no queue.
func ExampleNewMessage() {
	m := sqstream.NewMessage(context.Background(), "tea", sqstream.Metadata{ID: "m-1"}, func(outcome error) {
		fmt.Println("outcome:", outcome)
	})
	m.Done(errors.New("out of stock"))
	m.Done(nil) // Only the first call counts.
	// Output: outcome: out of stock
}

func ExamplePermanent() {
	errNoAddress := errors.New("no address")
	outcome := sqstream.Permanent(errNoAddress) // A handler returns this.

	fmt.Println(errors.Is(outcome, sqstream.ErrPermanent), errors.Is(outcome, errNoAddress))
	// Output: true true
}

func ExampleRetryAfter() {
	outcome := sqstream.RetryAfter(time.Minute, errors.New("rate limited")) // A handler returns this.

	fmt.Println(outcome)
	// Output: retry after 1m0s: rate limited
}

func ExamplePackJSON() {
	records := []string{"tea", "milk", "coffee", "a record that is over the limit", "cocoa"}

	// A real limit is sqstream.BillingUnit, and the result goes to BatchProduce.
	for _, m := range sqstream.PackJSON(records, 16) {
		fmt.Printf("%q\n", m.Body)
	}
	// Output:
	// ["tea" "milk"]
	// ["coffee"]
	// ["a record that is over the limit"]
	// ["cocoa"]
}
