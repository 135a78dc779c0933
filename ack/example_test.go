package ack_test

import (
	"errors"
	"fmt"
	"time"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/ack"
)

func ExampleMode_Decide() {
	failure := errors.New("out of stock")
	for _, err := range []error{nil, failure, sqstream.RetryAfter(time.Hour, failure), sqstream.Permanent(failure)} {
		outcome := ack.Outcome{Err: err, Backoff: 30 * time.Second, CanDeadLetter: true}
		fmt.Printf("%v\n  OnSuccess: %v, Always: %v\n", err, ack.OnSuccess.Decide(outcome).Action, ack.Always.Decide(outcome).Action)
	}
	// Output:
	// <nil>
	//   OnSuccess: delete, Always: delete
	// out of stock
	//   OnSuccess: retry, Always: delete
	// retry after 1h0m0s: out of stock
	//   OnSuccess: retry, Always: retry
	// permanent failure: out of stock
	//   OnSuccess: dead-letter, Always: dead-letter
}

func ExampleBackoff() {
	for _, receiveCount := range []int{1, 2, 3, 10} {
		delay := ack.Backoff(time.Minute, receiveCount)
		fmt.Println(receiveCount, delay.Truncate(time.Minute)) // Without its random part.
	}
	// Output:
	// 1 1m0s
	// 2 2m0s
	// 3 4m0s
	// 10 15m0s
}
