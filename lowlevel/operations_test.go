package lowlevel_test

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/lowlevel"
	"github.com/sqstream/sqstream/sqstest"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestEachMethodIsOneRequestAndCarriesEveryField(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, ctx := sqstest.NewServer(), t.Context()
		c := lowlevel.New(server.Client())
		url := must(c.CreateQueue(ctx, "q.fifo", map[string]string{"FifoQueue": "true"}))
		if found := must(c.GetQueueURL(ctx, "q.fifo", "")); found != url || must(c.GetQueueAttributes(ctx, url))["FifoQueue"] != "true" {
			t.Errorf("found %s, want the FIFO queue %s", found, url)
		}
		headers := sqstream.Headers{
			GroupID: "g", DedupID: "d", TraceHeader: "Root=1-5759e988-bd862e3fe1be46a994272793;Sampled=1",
			Attributes: map[string]sqstream.Attribute{"s": {Type: "String", Value: "v"}, "n": {Type: "Number.int", Value: "7"}, "b": {Type: "Binary.raw", Value: "\x00\xff"}},
		}
		sent := must(c.SendMessage(ctx, url, sqstream.Outgoing[string]{Body: "one", Headers: headers}))
		must(c.SendMessageBatch(ctx, url, []sqstream.Outgoing[string]{{Body: "two", Headers: sqstream.Headers{GroupID: "g", DedupID: "e"}}}))

		got := must(c.ReceiveMessage(ctx, url, lowlevel.Receive{MaxMessages: 10}))
		want := sqstream.Metadata{
			ID: sent.ID, ReceiptHandle: got[0].ReceiptHandle, QueueURL: url, RawBody: "one", GroupID: "g", DedupID: "d",
			SequenceNumber: sent.SequenceNumber, TraceHeader: headers.TraceHeader, ReceiveCount: 1,
			SentAt: time.UnixMilli(time.Now().UnixMilli()), Attributes: headers.Attributes,
		}
		if len(got) != 2 || !reflect.DeepEqual(got[0], want) {
			t.Fatalf("received %+v, want first %+v", got, want)
		}
		errs := must(c.ChangeMessageVisibilityBatch(ctx, url, []lowlevel.VisibilityChange{{ReceiptHandle: got[1].ReceiptHandle, Timeout: time.Hour}}))
		errs = append(errs, c.DeleteMessage(ctx, url, got[0].ReceiptHandle))
		time.Sleep(time.Minute)
		errs = append(errs, must(c.DeleteMessageBatch(ctx, url, []string{got[1].ReceiptHandle}))...)
		if err := errors.Join(errs...); err != nil || len(server.Messages(url)) != 0 {
			t.Errorf("%v, with %v left", err, server.Messages(url))
		}
		calls := server.Usage().Calls
		if maps.DeleteFunc(calls, func(_ string, n int) bool { return n != 1 }); len(calls) != 9 {
			t.Errorf("calls: %v", server.Usage().Calls)
		}
	})
}

func TestBatchesReportEachEntryInOrder(t *testing.T) {
	server := sqstest.NewServer()
	url := server.CreateQueue("q", nil)
	server.Inject(func(sqstest.Request) sqstest.Fault {
		return sqstest.Fault{FailEntries: map[int]*sqstest.Error{0: sqstest.ErrInternal}}
	})
	sent := must(lowlevel.New(server.Client()).SendMessageBatch(t.Context(), url, []sqstream.Outgoing[string]{{Body: "a"}, {Body: "b"}, {Body: "\x00"}}))
	ours, _ := errors.AsType[*lowlevel.EntryError](sent[2].Err)
	theirs, _ := errors.AsType[*lowlevel.EntryError](sent[0].Err)
	if theirs == nil || theirs.SenderFault || sent[1].Err != nil || sent[1].ID != server.Messages(url)[0].ID || ours == nil || !ours.SenderFault {
		t.Errorf("results: %+v", sent)
	}
}

// forgetful answers for the first entry only.
type forgetful struct{ lowlevel.API }

func (forgetful) DeleteMessageBatch(_ context.Context, in *sqs.DeleteMessageBatchInput, _ ...func(*sqs.Options)) (*sqs.DeleteMessageBatchOutput, error) {
	return &sqs.DeleteMessageBatchOutput{Successful: []types.DeleteMessageBatchResultEntry{{Id: in.Entries[0].Id}, {Id: new("99")}}}, nil
}

func TestAnEntryMissingFromTheReplyIsNoSuccess(t *testing.T) {
	errs := must(lowlevel.New(forgetful{}).DeleteMessageBatch(t.Context(), "url", []string{"a", "b"}))
	if missing, _ := errors.AsType[*lowlevel.EntryError](errs[1]); errs[0] != nil || missing == nil || !missing.Uncertain {
		t.Errorf("results: %v", errs)
	}
}

func TestCancellingEndsAWaitingReceive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := sqstest.NewServer()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := lowlevel.New(server.Client()).ReceiveMessage(ctx, server.CreateQueue("q", nil), lowlevel.Receive{WaitTime: 20 * time.Second})
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	})
}
