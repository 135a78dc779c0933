package sqstest_test

import (
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/aws/smithy-go"

	"github.com/sqstream/sqstream/sqstest"
)

const (
	legacy       = "AWS.SimpleQueueService."
	invalidValue = "InvalidParameterValue"
	visibility   = 30 * time.Second // a queue's default
)

type (
	attrs      = map[string]string
	values     = map[string]types.MessageAttributeValue
	sendEntry  = types.SendMessageBatchRequestEntry
	sendInput  = sqs.SendMessageInput
	fetchInput = sqs.ReceiveMessageInput
)

// A fixture is one queue and an SDK client that does not retry.
type fixture struct {
	testing.TB
	srv    *sqstest.Server
	client *sqs.Client
	url    string
}

func newFixture(t testing.TB, name string, attributes attrs, opts ...sqstest.Option) fixture {
	srv := sqstest.NewServer(opts...)
	client := sqs.New(srv.Client().Options(), func(o *sqs.Options) { o.Retryer = aws.NopRetryer{} })
	return fixture{t, srv, client, srv.CreateQueue(name, attributes)}
}

// inBubble runs test in virtual time.
func inBubble(t *testing.T, name string, attributes attrs, test func(f fixture), opts ...sqstest.Option) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(newFixture(t, name, attributes, opts...)) })
}

func (f fixture) at(url string) fixture {
	f.url = url
	return f
}

// put enqueues bodies. On a FIFO queue, a body's first letter is its group.
func (f fixture) put(bodies ...string) {
	for _, body := range bodies {
		m := sqstest.Message{Body: body}
		if strings.HasSuffix(f.url, ".fifo") {
			m.GroupID = body[:1]
		}
		f.srv.Put(f.url, m)
	}
}

func (f fixture) send(in sendInput) (*sqs.SendMessageOutput, error) {
	in.QueueUrl = &f.url
	return f.client.SendMessage(f.Context(), &in)
}

func (f fixture) mustSend(in sendInput) *sqs.SendMessageOutput {
	f.Helper()
	out, err := f.send(in)
	ok(f, err)
	return out
}

// sendBatch numbers the entries that have no id.
func (f fixture) sendBatch(entries ...sendEntry) (*sqs.SendMessageBatchOutput, error) {
	entries = append([]sendEntry{}, entries...)
	for i := range entries {
		if entries[i].Id == nil {
			entries[i].Id = new(strconv.Itoa(i))
		}
	}
	return f.client.SendMessageBatch(f.Context(), &sqs.SendMessageBatchInput{QueueUrl: &f.url, Entries: entries})
}

func (f fixture) fetch(in fetchInput) ([]types.Message, error) {
	in.QueueUrl = &f.url
	out, err := f.client.ReceiveMessage(f.Context(), &in)
	if err != nil {
		return nil, err
	}
	return out.Messages, nil
}

// expectFrom receives, and checks the bodies, which want separates by spaces.
func (f fixture) expectFrom(in fetchInput, want string) []types.Message {
	f.Helper()
	msgs, err := f.fetch(in)
	ok(f, err)
	var bodies []string
	for _, m := range msgs {
		bodies = append(bodies, *m.Body)
	}
	equal(f, strings.Join(bodies, " "), want)
	return msgs
}

// expect receives up to ten messages, with all their attributes, without waiting.
func (f fixture) expect(want string) []types.Message {
	f.Helper()
	return f.expectFrom(fetchInput{
		MaxNumberOfMessages:         10,
		MessageAttributeNames:       []string{"All"},
		MessageSystemAttributeNames: []types.MessageSystemAttributeName{"All"},
	}, want)
}

// expectAfter long-polls, and checks how long that took.
func (f fixture) expectAfter(d time.Duration, want string) {
	f.Helper()
	start := time.Now()
	f.expectFrom(fetchInput{MaxNumberOfMessages: 10, WaitTimeSeconds: 20}, want)
	equal(f, time.Since(start), d)
}

func (f fixture) remove(m types.Message) error {
	_, err := f.client.DeleteMessage(f.Context(), &sqs.DeleteMessageInput{QueueUrl: &f.url, ReceiptHandle: m.ReceiptHandle})
	return err
}

func (f fixture) removeBatch(msgs ...types.Message) *sqs.DeleteMessageBatchOutput {
	f.Helper()
	in := &sqs.DeleteMessageBatchInput{QueueUrl: &f.url}
	for i, m := range msgs {
		in.Entries = append(in.Entries, types.DeleteMessageBatchRequestEntry{Id: new(strconv.Itoa(i)), ReceiptHandle: m.ReceiptHandle})
	}
	out, err := f.client.DeleteMessageBatch(f.Context(), in)
	ok(f, err)
	return out
}

func (f fixture) change(m types.Message, seconds int32) error {
	_, err := f.client.ChangeMessageVisibility(f.Context(), &sqs.ChangeMessageVisibilityInput{
		QueueUrl: &f.url, ReceiptHandle: m.ReceiptHandle, VisibilityTimeout: seconds,
	})
	return err
}

func (f fixture) hasDepth(want sqstest.Depth) {
	f.Helper()
	equal(f, f.srv.Depth(f.url), want)
}

func (f fixture) inject(fault sqstest.Fault) (remove func()) {
	return f.srv.Inject(func(sqstest.Request) sqstest.Fault { return fault })
}

func value(dataType, text string) types.MessageAttributeValue {
	return types.MessageAttributeValue{DataType: &dataType, StringValue: &text}
}

// failures lists failed entries as "id:code".
func failures(entries []types.BatchResultErrorEntry) (list []string) {
	for _, e := range entries {
		list = append(list, *e.Id+":"+*e.Code)
	}
	return list
}

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, want %+v", got, want)
	}
}

func is[E error](t testing.TB, err error) E {
	t.Helper()
	typed, found := errors.AsType[E](err)
	if !found {
		t.Fatalf("got %v, want a %v", err, reflect.TypeFor[E]())
	}
	return typed
}

func hasCode(t testing.TB, err error, code string) {
	t.Helper()
	equal(t, is[smithy.APIError](t, err).ErrorCode(), code)
}

func mentions(t testing.TB, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Fatalf("%q does not mention %q", text, want)
	}
}

func panics(t testing.TB, want string, f func()) {
	t.Helper()
	defer func() { mentions(t, fmt.Sprint(recover()), want) }()
	f()
}

func isA[E error](t testing.TB, err error) {
	t.Helper()
	_ = is[E](t, err)
}
