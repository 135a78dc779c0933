package main

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/sqstream/sqstream/examples/internal/loopback"
	"github.com/sqstream/sqstream/sqstest"
)

const transcript = `produced order 1: tea
produced order 2: coffee
produced order 3: cocoa
consumed order 1: tea
consumed order 2: coffee
consumed order 3: cocoa
3 sent, 3 deleted
`

// checkRun compares lines in any order, since a standard queue keeps none.
func checkRun(t *testing.T, queueURL string) {
	t.Helper()
	var out strings.Builder
	if err := run(t.Context(), &out, queueURL); err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(slices.Sorted(strings.Lines(out.String())), slices.Sorted(strings.Lines(transcript))) {
		t.Errorf("got:\n%s\nwant:\n%s", &out, transcript)
	}
}

func TestInMemory(t *testing.T) { checkRun(t, "") }

func TestLeavesOtherMessagesInTheQueue(t *testing.T) {
	for _, name := range []string{"orders", "orders.fifo"} {
		t.Run(name, func(t *testing.T) {
			srv := loopback.Serve(t)
			url := srv.CreateQueue(name, nil)
			srv.Put(url,
				sqstest.Message{GroupID: "a", Body: `{"id":1,"item":"tea"}`},
				sqstest.Message{GroupID: "b", Body: "not JSON"})

			checkRun(t, url)

			left := srv.Messages(url)
			if len(left) != 2 || !left[0].Visible || left[1].Body != "not JSON" {
				t.Errorf("the queue holds %+v, want the two other messages, the first visible", left)
			}
		})
	}
}

func TestSaysWhenOrdersDoNotComeBack(t *testing.T) {
	srv := loopback.Serve(t)
	url := srv.CreateQueue("orders", map[string]string{"DelaySeconds": "900"})
	ctx, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	srv.Inject(func(r sqstest.Request) sqstest.Fault {
		if r.Action == "ReceiveMessage" {
			giveUp()
		}
		return sqstest.Fault{}
	})

	err := run(ctx, io.Discard, url)
	if !errors.Is(err, context.Canceled) || !strings.Contains(err.Error(), "3 orders did not come back") {
		t.Errorf("got %v", err)
	}
}

func TestNamesAMissingQueue(t *testing.T) {
	url := loopback.Serve(t).CreateQueue("orders", nil) + "-typo"
	if err := run(t.Context(), io.Discard, url); err == nil || !strings.Contains(err.Error(), "orders-typo") {
		t.Errorf("got %v", err)
	}
}

func TestSaysWhenCredentialsAreMissing(t *testing.T) {
	url := loopback.Serve(t).CreateQueue("orders", nil)
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	if err := run(t.Context(), io.Discard, url); err == nil || !strings.Contains(err.Error(), "no AWS credentials") {
		t.Errorf("got %v", err)
	}
}
