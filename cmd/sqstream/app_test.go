package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sqstream/sqstream/sqstest"
)

func TestMistakesAreExplainedBeforeAnyMessageIsTouched(t *testing.T) {
	inWorld(t, func(w *world) {
		url := w.CreateQueue("q", nil)
		w.CreateQueue("q.fifo", nil)
		for args, says := range map[string]string{
			"drain":                            "usage: sqstream drain QUEUE",
			"drain missing":                    "queue missing does not exist",
			"drain q --out=":                   "--out: ",
			"drain arn:aws:sns:r:1:q":          "not the ARN of an SQS queue",
			"drain host/q":                     "starts with http://",
			"peek q -n 0":                      "--limit is 0",
			"send " + url + "x":                "does not exist",
			"send q.fifo":                      "pass --group",
			"send q.fifo --group g --delay 1s": "takes no --delay",
			"send q --delay 1h":                "--delay is 1h",
			"send q --attribute k":             "not NAME=VALUE",
			"redrive q q":                      "the same queue",
			"redrive q http://127.0.0.1/1/q":   "the same queue",
			"redrive q missing":                "does not exist",
			"redrive q q.fifo --limit 0":       "--limit is 0",
			"redrive q q.fifo --rate 0":        "--rate is 0",
			"redrive q q.fifo --match (":       "--match: ",
			"stats q --interval 0":             "--interval is 0",
		} {
			wantText(w, w.run(1, strings.Fields(args)...).stderr, says)
		}
		if calls := w.Usage().Calls; calls["ReceiveMessage"]+calls["SendMessageBatch"] > 0 {
			w.Errorf("requests were made: %v", calls)
		}
	})
}

func TestQueueNamesAreCompleted(t *testing.T) {
	inWorld(t, func(w *world) {
		w.CreateQueue("orders", nil)
		w.CreateQueue("payments", nil)
		w.wantInOrder(strings.Fields(w.run(0, "__complete", "redrive", "payments", "or").stdout), "orders", ":4")
	})
}

func TestTheRegionAndEndpointFollowTheQueue(t *testing.T) {
	const local = "http://127.0.0.1:9324"
	for _, c := range []struct{ queue, endpoint, want string }{
		{"https://sqs.eu-west-1.amazonaws.com/1/q", "", "eu-west-1"},
		{"https://vpce-0a-1b.sqs.us-gov-west-1.vpce.amazonaws.com/1/q", "", "us-gov-west-1"},
		{"arn:aws:sqs:ap-south-1:1:q", "", "ap-south-1"},
		{"q", local, localRegion},
		{"q", "", "no AWS region is set"},
		{"q", "127.0.0.1:9324", "--endpoint: "},
		{local + "/1/q", "", "pass --endpoint " + local},
	} {
		ref, err := parseQueue(c.queue)
		if err != nil {
			t.Fatal(err)
		}
		if api, err := connect(t.Context(), c.endpoint, ref); err != nil {
			wantText(t, err.Error(), c.want)
		} else if got := api.Options().Region; got != c.want {
			t.Errorf("%s: got region %q, want %q", c.queue, got, c.want)
		}
	}
}

func TestMissingCredentialsAreNamed(t *testing.T) {
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "")
	_, err := connect(t.Context(), "http://127.0.0.1:1", queueRef{name: "q"})
	wantText(t, fmt.Sprint(err), "no usable AWS credentials", "AWS_PROFILE")
}

func TestAnUnreachableEndpointIsNamed(t *testing.T) {
	inWorld(t, func(w *world) {
		w.Inject(func(sqstest.Request) sqstest.Fault { return sqstest.Fault{LoseReply: true} })
		wantText(w, w.run(1, "stats", "q").stderr, "queue q: cannot reach SQS: ", "connection reset")
	})
	inWorld(t, func(w *world) {
		w.Inject(func(sqstest.Request) sqstest.Fault { return sqstest.Fault{Hang: true} })
		wantText(w, w.run(1, "stats", "q").stderr, "queue q: SQS did not answer within 15s")
	})
}
