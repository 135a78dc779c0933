package s3offload_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/ack"
	"github.com/sqstream/sqstream/ext/s3offload"
	"github.com/sqstream/sqstream/highlevel"
	"github.com/sqstream/sqstream/sqstest"
)

func TestReadsTheExtendedClientsFormats(t *testing.T) {
	for name, test := range map[string]struct{ attribute, body string }{
		"Java":         {"SQSLargePayloadSize", pointerTo("theirs", "a b/k")},
		"Python":       {"ExtendedPayloadSize", `["software.amazon.payloadoffloading.PayloadS3Pointer", {"s3BucketName": "theirs", "s3Key": "a b/k"}]`},
		"legacy":       {"SQSLargePayloadSize", `["com.amazon.sqs.javamessaging.MessageS3Pointer", {"s3BucketName": "theirs", "s3Key": "a b/k"}]`},
		"no size":      {"other", pointerTo("theirs", "a b/k")},
		"a stale size": {"ExtendedPayloadSize", "payload"},
	} {
		run(t, name, func(f *fixture) {
			f.s3.objects["theirs/a b/k"] = []byte("payload")
			f.sqs.Put(f.url, sqstest.Message{Body: test.body, Attributes: map[string]sqstest.Attribute{test.attribute: {Type: "Number", Value: "7"}}})
			if m := f.read(f.client(f.offload(s3offload.WithReadBuckets("theirs")))); m.Body != "payload" || m.RawBody != test.body {
				f.Errorf("body %q, raw %q", m.Body, m.RawBody)
			}
		})
	}
}

// undecodable wants the queue's one message to fail for a cause, and to stay.
func (f *fixture) undecodable(body, cause string) error {
	f.Helper()
	f.sqs.Put(f.url, sqstest.Message{Body: body})
	c := f.client(f.offload(s3offload.WithMaxSize(100), s3offload.WithRemoval()), highlevel.WithAckMode(ack.Always))
	_, err := c.Read(f.Context(), 1)
	if _, ok := errors.AsType[*sqstream.DecodeError](err); !ok || !strings.Contains(err.Error(), cause) {
		f.Errorf("error %v, want a DecodeError with %q", err, cause)
	}
	f.must(c.Close(f.Context()))
	f.queued()
	return err
}

func TestBadPointers(t *testing.T) {
	const class = `["software.amazon.payloadoffloading.PayloadS3Pointer"`
	for name, test := range map[string]struct {
		body, cause string
		is          error
		gets        int
	}{
		"missing":   {pointerTo(bucket, "gone"), "NoSuchKey", nil, 1},
		"foreign":   {pointerTo("secrets", "k"), `"secrets"`, s3offload.ErrForeignBucket, 0},
		"too large": {pointerTo(bucket, "large"), "100 bytes", s3offload.ErrTooLarge, 1},
		"no key":    {pointerTo(bucket, ""), "not of the form", nil, 0},
		"no place":  {class + "]", "not of the form", nil, 0},
		"cut short": {class + ",{", "not of the form", nil, 0},
	} {
		run(t, name, func(f *fixture) {
			f.s3.objects["bodies/large"], f.s3.objects["secrets/k"] = make([]byte, 101), []byte("secret")
			if err := f.undecodable(test.body, test.cause); test.is != nil && !errors.Is(err, test.is) || f.s3.count("GET") != test.gets {
				f.Errorf("error %v after %d downloads", err, f.s3.count("GET"))
			}
			f.wantStored(2)
		})
	}
	run(t, "the cap holds without a length", func(f *fixture) {
		body := strings.NewReader(large)
		f.s3.intercept = func(*http.Request, int) (*http.Response, error) { return reply(body), nil }
		if err := f.undecodable(pointerTo(bucket, "k"), "100 bytes"); len(large)-body.Len() > 101 {
			f.Errorf("%d bytes were read before %v", len(large)-body.Len(), err)
		}
	})
}

func TestFaultsOfS3(t *testing.T) {
	for name, fault := range map[string]func(*http.Request) (*http.Response, error){
		"SlowDown": func(*http.Request) (*http.Response, error) { return failure(503, "SlowDown"), nil },
		"reset":    func(*http.Request) (*http.Response, error) { return nil, errors.New("reset") },
		"in time": func(r *http.Request) (*http.Response, error) {
			<-r.Context().Done()
			return nil, r.Context().Err()
		},
		"unexpected EOF": func(r *http.Request) (*http.Response, error) {
			if r.Method != http.MethodGet {
				return nil, io.ErrUnexpectedEOF
			}
			return reply(io.MultiReader(strings.NewReader("half"), iotest.ErrReader(io.ErrUnexpectedEOF))), nil
		},
	} {
		run(t, name+" passes", func(f *fixture) {
			f.s3.intercept = func(r *http.Request, n int) (*http.Response, error) {
				if n <= 2 {
					return fault(r)
				}
				return nil, nil
			}
			c := f.client(f.offload())
			if f.produce(c, large); f.read(c).Body != large {
				f.Error("the body was altered")
			}
		})
		run(t, name+" lasts", func(f *fixture) {
			f.s3.intercept = func(r *http.Request, _ int) (*http.Response, error) { return fault(r) }
			start := time.Now()
			if err := f.undecodable(pointerTo(bucket, "k"), name); time.Since(start) < 30*time.Second || time.Since(start) > time.Minute {
				f.Errorf("gave up after %v with %v", time.Since(start), err)
			}
		})
	}
	for code, status := range map[string]int{"AccessDenied": 403, "PermanentRedirect": 301} {
		run(t, code+" is not retried", func(f *fixture) {
			f.s3.intercept = func(*http.Request, int) (*http.Response, error) { return failure(status, code), nil }
			if err := f.undecodable(pointerTo(bucket, "k"), code); f.s3.count("GET") != 1 {
				f.Errorf("%d downloads before %v", f.s3.count("GET"), err)
			}
		})
	}
}

func TestRemovesOnlyWhatWasConsumed(t *testing.T) {
	failed := errors.New("failed")
	for name, test := range map[string]struct {
		outcome error
		mode    ack.Mode
		removal bool
		left    int
	}{
		"consumed":      {nil, ack.OnSuccess, true, 0},
		"not opted in":  {nil, ack.OnSuccess, false, 1},
		"failed":        {failed, ack.OnSuccess, true, 1},
		"discarded":     {failed, ack.Always, true, 1},
		"dead-lettered": {sqstream.Permanent(failed), ack.OnSuccess, true, 1},
	} {
		run(t, name, func(f *fixture) {
			var opts []s3offload.Option
			if test.removal {
				opts = append(opts, s3offload.WithRemoval())
			}
			c := f.client(f.offload(opts...), highlevel.WithAckMode(test.mode), highlevel.WithDeadLetterQueue(f.sqs.CreateQueue("dead", nil)))
			f.produce(c, large)
			ctx, cancel := context.WithTimeout(f.Context(), 5*time.Second)
			defer cancel()
			f.must(c.Consume(ctx, func(context.Context, *sqstream.Message[string]) error { return test.outcome }))
			f.wantStored(test.left)
		})
	}
	run(t, "moved", func(f *fixture) {
		c := f.client(f.offload(s3offload.WithRemoval()))
		f.produce(c, large)
		f.useQueue("next", map[string]string{})
		f.must(c.Move(f.Context(), f.read(c), f.url))
		if f.read(f.client(f.offload())).Body != large {
			f.Error("the moved body was altered")
		}
	})
	run(t, "dequeued, and re-sent", func(f *fixture) {
		c := f.client(f.offload(s3offload.WithRemoval()))
		f.produce(c, large)
		f.produce(c, large)
		values, stop := c.Dequeue(f.Context())
		<-values
		time.Sleep(time.Second)
		f.must(stop())
		f.queued()
		f.wantStored(1)
	})
	run(t, "SQS refuses the delete", func(f *fixture) {
		c := f.client(f.offload(s3offload.WithRemoval()))
		f.produce(c, large)
		m := f.read(c)
		f.sqs.Inject(func(sqstest.Request) sqstest.Fault { return sqstest.Fault{Err: sqstest.ErrAccessDenied} })
		if c.Ack(f.Context(), m) == nil {
			f.Error("the ack succeeded")
		}
		f.wantStored(1)
	})
	run(t, "S3 refuses the removal", func(f *fixture) {
		var reported error
		c := f.client(f.offload(s3offload.WithRemoval()), highlevel.WithOnError(func(err error) { reported = err }))
		f.produce(c, large)
		m := f.read(c)
		f.s3.intercept = func(*http.Request, int) (*http.Response, error) { return failure(403, "AccessDenied"), nil }
		f.must(c.Ack(f.Context(), m))
		if synctest.Wait(); !strings.Contains(fmt.Sprint(reported), "grant s3:DeleteObject") {
			f.Errorf("reported %v", reported)
		}
	})
}
