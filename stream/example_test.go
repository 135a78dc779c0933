package stream_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/stream"
)

// source stands in for a client's Reads, and prints each message's outcome.
func source[T any](bodies ...T) <-chan *sqstream.Message[T] {
	msgs := make(chan *sqstream.Message[T], len(bodies))
	for _, body := range bodies {
		msgs <- sqstream.NewMessage(context.Background(), body, sqstream.Metadata{}, func(err error) {
			if err != nil {
				fmt.Println("failed", body, "-", err)
			} else {
				fmt.Println("acked", body)
			}
		})
	}
	close(msgs)
	return msgs
}

func ExampleMap() {
	numbers := stream.Map(source("seven", "42"), 1, func(_ context.Context, m *sqstream.Message[string]) (int, error) {
		return strconv.Atoi(m.Body)
	})
	for m := range numbers {
		fmt.Println("half is", m.Body/2)
		m.Done(nil)
	}
	// Output:
	// failed seven - strconv.Atoi: parsing "seven": invalid syntax
	// half is 21
	// acked 42
}

func ExampleFilter() {
	large := stream.Filter(source(3, 300), func(m *sqstream.Message[int]) bool { return m.Body > 100 })
	for m := range large {
		fmt.Println("reviewing", m.Body)
		m.Done(nil)
	}
	// Output:
	// acked 3
	// reviewing 300
	// acked 300
}

func ExampleSplit() {
	for m := range stream.Split(source([]string{"a", "b"})) {
		fmt.Println("part", m.Body)
		m.Done(nil)
	}
	// Output:
	// part a
	// part b
	// acked [a b]
}

func ExampleMerge() {
	for m := range stream.Merge(source("eu-1", "eu-2"), source("us-1")) {
		m.Done(nil)
	}
	// Unordered output:
	// acked eu-1
	// acked eu-2
	// acked us-1
}

func ExampleForEach() {
	stream.ForEach(source(5, -1), 8, func(_ context.Context, m *sqstream.Message[int]) error {
		if m.Body < 0 {
			return sqstream.Permanent(errors.New("negative amount"))
		}
		return nil
	})
	// Unordered output:
	// acked 5
	// failed -1 - permanent failure: negative amount
}

func ExampleMapBatch() {
	lookUp := func(_ context.Context, batch []*sqstream.Message[string]) ([]string, error) {
		fmt.Println("one query for", len(batch))
		names := make([]string, len(batch))
		for i, m := range batch {
			names[i] = strings.ToUpper(m.Body)
		}
		return names, nil
	}
	for m := range stream.MapBatch(source("ada", "bo"), 100, time.Second, 4, lookUp) {
		fmt.Println(m.Body)
		m.Done(nil)
	}
	// Output:
	// one query for 2
	// ADA
	// acked ada
	// BO
	// acked bo
}

func ExampleForEachBatch() {
	stream.ForEachBatch(source(1, -2, 3), 500, time.Second, 4, func(_ context.Context, rows []*sqstream.Message[int]) error {
		for _, row := range rows {
			if row.Body < 0 {
				row.Done(errors.New("constraint violated")) // This row retries alone.
			}
		}
		return nil
	})
	// Output:
	// failed -2 - constraint violated
	// acked 1
	// acked 3
}
