package sqstest_test

import (
	"fmt"
	"testing"

	"github.com/sqstream/sqstream/sqstest"
)

func TestPutAndMessages(t *testing.T) {
	f := newFixture(t, "q.fifo", nil)
	want := sqstest.Message{
		ID: "mine", Body: "a \"quoted\"\nbody", GroupID: "g", DedupID: "d", ReceiveCount: 2, Visible: true,
		Attributes: map[string]sqstest.Attribute{"raw": {Type: "Binary", Value: "\x00\xff"}},
	}
	f.srv.Put(f.url, want)
	f.put("g2", "g2")
	equal(t, f.srv.Messages(f.url)[0], want)
	equal(t, f.srv.Usage().Billed, 0)

	f.expectFrom(fetchInput{}, want.Body)
	want.ReceiveCount, want.Visible = 3, false
	equal(t, f.srv.Messages(f.url)[0], want)
	f.hasDepth(sqstest.Depth{Visible: 2, InFlight: 1})
}

func TestMisusePanics(t *testing.T) {
	f := newFixture(t, "q", nil)
	panics(t, `"a b"`, func() { f.srv.CreateQueue("a b", nil) })
	panics(t, "VisibilityTimeout", func() { f.srv.CreateQueue("r", attrs{"VisibilityTimeout": "long"}) })
	panics(t, "maxReceiveCount", func() { f.srv.CreateQueueWithDeadLetters("r", 0, nil) })
	panics(t, "no queue", func() { f.srv.Depth("missing") })
	panics(t, "message 1", func() { f.srv.Put(f.url, sqstest.Message{Body: "good"}, sqstest.Message{Body: "\xff"}) })
	panics(t, "WithHistory", func() { f.srv.History() })
	panics(t, "nil", func() { f.srv.Inject(nil) })
	panics(t, "negative", func() { sqstest.WithLatency(-1) })
	panics(t, "fraction", func() { sqstest.WithJitter(-1) })
	f.hasDepth(sqstest.Depth{})
}

func TestBillingCountsEach64KiB(t *testing.T) {
	f := newFixture(t, "q", nil)
	f.expect("")
	f.mustSend(sendInput{MessageBody: text(mebibyte)})
	_, err := f.sendBatch(sendEntry{MessageBody: text(64 << 10)}, sendEntry{MessageBody: text(1)})
	ok(t, err)
	msgs, err := f.fetch(fetchInput{MaxNumberOfMessages: 10})
	ok(t, err)
	f.removeBatch(msgs...)
	equal(t, f.srv.Usage(), sqstest.Usage{
		Billed: 1 + 16 + 2 + 18 + 1,
		Calls:  map[string]int{"ReceiveMessage": 2, "SendMessage": 1, "SendMessageBatch": 1, "DeleteMessageBatch": 1},
	})
}

func TestHistory(t *testing.T) {
	f := newFixture(t, "unused", nil, sqstest.WithHistory())
	url, deadURL := f.srv.CreateQueueWithDeadLetters("q", 1, nil)
	source, dead := f.at(url), f.at(deadURL)
	source.put("x")
	ok(t, source.change(source.expect("x")[0], 0))
	source.expect("")
	ok(t, dead.remove(dead.expect("x")[0]))

	var events []string
	for _, e := range f.srv.History() {
		events = append(events, fmt.Sprint(e.Kind, " ", e.Queue, " ", e.Body, " ", e.ReceiveCount, " ", e.Visibility))
	}
	equal(t, events, []string{
		"Sent q x 0 0s",
		"Received q x 1 30s",
		"VisibilityChanged q x 1 0s",
		"DeadLettered q x 1 0s",
		"Received q-dlq x 2 30s",
		"Deleted q-dlq x 2 0s",
	})
}
