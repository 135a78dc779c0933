package sqstest_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/sqstream/sqstream/sqstest"
)

func TestOldestFirstAcrossRedeliveries(t *testing.T) {
	inBubble(t, "q", nil, func(f fixture) {
		f.put("1", "2", "3")
		held := f.expect("1 2 3")
		f.put("4")
		ok(f, f.change(held[2], 0))
		ok(f, f.change(held[0], 0))
		f.expect("1 3 4")
		time.Sleep(visibility - time.Nanosecond)
		f.expect("")
		time.Sleep(time.Nanosecond)
		equal(f, f.expect("1 2 3 4")[0].Attributes["ApproximateReceiveCount"], "3")
	})
}

func TestFairQueueDoesNotLockGroups(t *testing.T) {
	f := newFixture(t, "q", nil)
	f.srv.Put(f.url, sqstest.Message{Body: "1", GroupID: "g"}, sqstest.Message{Body: "2", GroupID: "g"})
	f.expectFrom(fetchInput{}, "1")
	f.expectFrom(fetchInput{}, "2")
}

func TestReceiveValidation(t *testing.T) {
	f := newFixture(t, "q.fifo", nil)
	for _, in := range []fetchInput{
		{MaxNumberOfMessages: 11}, {MaxNumberOfMessages: -1}, {WaitTimeSeconds: 21},
		{VisibilityTimeout: 43_201}, {ReceiveRequestAttemptId: new("a b")},
	} {
		_, err := f.fetch(in)
		hasCode(t, err, invalidValue)
	}
}

func TestStandardHandlesOutliveTheirDelivery(t *testing.T) {
	inBubble(t, "q", nil, func(f fixture) {
		f.put("x")
		old := f.expect("x")[0]
		equal(f, len(*old.ReceiptHandle), 400)
		time.Sleep(visibility)
		ok(f, f.change(old, 5))
		f.expectAfter(5*time.Second, "x")
		ok(f, f.change(old, 0))
		equal(f, *f.expect("x")[0].ReceiptHandle == *old.ReceiptHandle, false)

		time.Sleep(visibility)
		ok(f, f.remove(old))
		f.hasDepth(sqstest.Depth{})
		ok(f, f.remove(old))
		err := f.change(old, 5)
		hasCode(f, err, invalidValue)
		mentions(f, err.Error(), "Message does not exist or is not available")
	})
}

func TestForeignHandlesAreInvalid(t *testing.T) {
	f := newFixture(t, "q", nil)
	other := f.at(f.srv.CreateQueue("other", nil))
	f.put("x")
	other.put("y")
	mine, foreign := f.expect("x")[0], other.expect("y")[0]
	garbage := types.Message{ReceiptHandle: new("garbage")}

	isA[*types.ReceiptHandleIsInvalid](t, f.remove(garbage))
	isA[*types.ReceiptHandleIsInvalid](t, f.change(foreign, 1))
	equal(t, failures(f.removeBatch(foreign, mine, mine).Failed), []string{"0:ReceiptHandleIsInvalid"})
	f.hasDepth(sqstest.Depth{})
}

func TestTwelveHourCap(t *testing.T) {
	inBubble(t, "q", nil, func(f fixture) {
		f.put("x")
		m := f.expect("x")[0]
		hasCode(f, f.change(m, -1), invalidValue)
		mentions(f, f.change(m, 43_200).Error(), "beyond the limit")
		ok(f, f.change(m, 43_199))
		time.Sleep(11 * time.Hour)
		hasCode(f, f.change(m, 3600), invalidValue)
		ok(f, f.change(m, 0))
		ok(f, f.change(f.expect("x")[0], 3600))
	})
}

func TestRetentionRemovesMessagesInFlight(t *testing.T) {
	inBubble(t, "q", attrs{"MessageRetentionPeriod": "60", "VisibilityTimeout": "600"}, func(f fixture) {
		f.put("old")
		f.expect("old")
		time.Sleep(time.Second)
		f.put("new")
		time.Sleep(59 * time.Second)
		f.hasDepth(sqstest.Depth{Visible: 1})
	})
}

func TestLongPollWakes(t *testing.T) {
	inBubble(t, "q", attrs{"VisibilityTimeout": "15"}, func(f fixture) {
		f.expectAfter(20*time.Second, "")

		time.AfterFunc(time.Second, func() { f.mustSend(sendInput{MessageBody: new("sent")}) })
		f.expectAfter(time.Second, "sent")
		f.expectAfter(15*time.Second, "sent")

		f.put("released")
		m := f.expect("released")[0]
		time.AfterFunc(time.Second, func() { ok(f, f.change(m, 0)) })
		f.expectAfter(time.Second, "released")
	})
}

func TestQueueWaitTimeIsTheDefault(t *testing.T) {
	inBubble(t, "q", attrs{"ReceiveMessageWaitTimeSeconds": "5"}, func(f fixture) {
		start := time.Now()
		f.expect("")
		equal(f, time.Since(start), 5*time.Second)
	})
}

func TestAbandonedPollLivesOn(t *testing.T) {
	inBubble(t, "q", nil, func(f fixture) {
		abandon := func() {
			ctx, cancel := context.WithTimeout(f.Context(), time.Second)
			defer cancel()
			_, err := f.client.ReceiveMessage(ctx, &fetchInput{QueueUrl: &f.url, WaitTimeSeconds: 20})
			equal(f, errors.Is(err, context.DeadlineExceeded), true)
			f.hasDepth(sqstest.Depth{Polls: 1})
		}
		abandon()
		time.Sleep(20 * time.Second)
		f.hasDepth(sqstest.Depth{})

		abandon()
		f.put("x")
		f.hasDepth(sqstest.Depth{InFlight: 1})
		time.Sleep(visibility)
		m := f.expect("x")[0]
		equal(f, m.Attributes["ApproximateReceiveCount"], "2")
		ok(f, f.remove(m))

		abandon() // and the bubble ends with the poll still open
	})
}

func TestInFlightLimit(t *testing.T) {
	inBubble(t, "q", nil, func(f fixture) {
		f.srv.Put(f.url, slices.Repeat([]sqstest.Message{{Body: "x"}}, 120_001)...)
		held := f.expectFrom(fetchInput{}, "x")[0]
		for range 12_000 {
			equal(f, post(f.srv, "ReceiveMessage", `{"QueueUrl":"q","MaxNumberOfMessages":10}`).Code, 200)
		}
		f.hasDepth(sqstest.Depth{Visible: 1, InFlight: 120_000})
		_, err := f.fetch(fetchInput{})
		isA[*types.OverLimit](f, err)

		time.AfterFunc(time.Second, func() { ok(f, f.remove(held)) })
		f.expectAfter(time.Second, "x")
	})
}

func TestRedrive(t *testing.T) {
	inBubble(t, "unused", nil, func(f fixture) {
		url, deadURL := f.srv.CreateQueueWithDeadLetters("q", 2, nil)
		source, dead := f.at(url), f.at(deadURL)
		source.mustSend(withAttribute("k", "String", "v"))
		first := source.expect("x")[0]
		time.Sleep(visibility)
		source.expect("x")
		time.Sleep(visibility)
		dead.hasDepth(sqstest.Depth{}) // it takes a receive to move it

		time.AfterFunc(time.Second, func() { source.expect("") })
		dead.expectAfter(time.Second, "x")
		source.hasDepth(sqstest.Depth{})

		time.Sleep(visibility)
		m := dead.expect("x")[0]
		equal(f, m.MessageId, first.MessageId)
		equal(f, m.MessageAttributes, first.MessageAttributes)
		equal(f, m.Attributes["ApproximateReceiveCount"], "4")
		equal(f, m.Attributes["DeadLetterQueueSourceArn"], "arn:aws:sqs:us-east-1:123456789012:q")

		time.Sleep(4*24*time.Hour - 2*visibility) // retention still counts from the send
		dead.hasDepth(sqstest.Depth{})
	})
}

func TestConcurrentConsumersGetEachMessageOnce(t *testing.T) {
	inBubble(t, "q", nil, func(f fixture) {
		const workers, each = 8, 25
		var wg sync.WaitGroup
		for w := range workers {
			wg.Go(func() {
				for i := range each {
					f.mustSend(sendInput{MessageBody: new(strconv.Itoa(w*each + i))})
				}
			})
			wg.Go(func() {
				for {
					msgs, err := f.fetch(fetchInput{MaxNumberOfMessages: 10, WaitTimeSeconds: 1})
					ok(f, err)
					if len(msgs) == 0 {
						return
					}
					f.removeBatch(msgs...)
				}
			})
		}
		wg.Wait()
		counts := map[sqstest.EventKind]int{}
		for _, e := range f.srv.History() {
			counts[e.Kind]++
		}
		const n = workers * each
		equal(f, counts, map[sqstest.EventKind]int{sqstest.Sent: n, sqstest.Received: n, sqstest.Deleted: n})
	}, sqstest.WithHistory())
}
