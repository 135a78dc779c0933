package s3offload_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/ext/s3offload"
	"github.com/sqstream/sqstream/highlevel"
	"github.com/sqstream/sqstream/sqstest"
)

const (
	bucket = "bodies"
	limit  = 2048 // of the fixture's queues
)

var large = strings.Repeat("é", limit)

type fixture struct {
	*testing.T
	sqs *sqstest.Server
	s3  *fakeS3
	url string
}

// run runs a test in virtual time, with a standard queue.
func run(t *testing.T, name string, test func(f *fixture)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			f := &fixture{T: t, sqs: sqstest.NewServer(), s3: newFakeS3()}
			f.useQueue("orders", map[string]string{})
			test(f)
		})
	})
}

func (f *fixture) useQueue(name string, attributes map[string]string) {
	attributes["MaximumMessageSize"] = fmt.Sprint(limit)
	f.url = f.sqs.CreateQueue(name, attributes)
}

func (f *fixture) offload(opts ...s3offload.Option) highlevel.Option {
	return s3offload.WithBucket(f.s3.client(), bucket, opts...)
}

func (f *fixture) client(opts ...highlevel.Option) *highlevel.Client[string] {
	f.Helper()
	c, err := highlevel.New(f.sqs.Client(), f.url, sqstream.String(), append([]highlevel.Option{highlevel.WithOnError(func(error) {})}, opts...)...)
	f.must(err)
	f.Cleanup(func() { _ = c.Close(context.Background()) })
	return c
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) produce(c *highlevel.Client[string], body string, opts ...sqstream.SendOption) {
	f.Helper()
	_, err := c.Produce(f.Context(), body, opts...)
	f.must(err)
}

func (f *fixture) read(c *highlevel.Client[string]) *sqstream.Message[string] {
	f.Helper()
	msgs, err := c.Read(f.Context(), 1)
	if err != nil || len(msgs) != 1 {
		f.Fatalf("Read: %d messages, error %v", len(msgs), err)
	}
	return msgs[0]
}

// queued returns the queue's only message.
func (f *fixture) queued() sqstest.Message {
	f.Helper()
	msgs := f.sqs.Messages(f.url)
	if len(msgs) != 1 {
		f.Fatalf("the queue holds %d messages, want 1", len(msgs))
	}
	return msgs[0]
}

func (f *fixture) wantStored(n int) {
	f.Helper()
	if got := f.s3.stored(); got != n {
		f.Errorf("S3 holds %d objects, want %d", got, n)
	}
}

func pointerTo(bucket, key string) string {
	return fmt.Sprintf(`["software.amazon.payloadoffloading.PayloadS3Pointer",{"s3BucketName":%q,"s3Key":%q}]`, bucket, key)
}

func withAttributes(n int) sqstream.SendOption {
	return func(h *sqstream.Headers) {
		for i := range n {
			sqstream.WithAttribute(fmt.Sprint("a", i), "v")(h)
		}
	}
}
