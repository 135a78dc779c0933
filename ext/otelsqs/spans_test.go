package otelsqs_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/ack"
	"github.com/sqstream/sqstream/ext/otelsqs"
	"github.com/sqstream/sqstream/highlevel"
	"github.com/sqstream/sqstream/sqstest"
)

func (f *fixture) consume(ctx context.Context, c *highlevel.Client[string], h sqstream.Handler[string]) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	f.must(c.Consume(ctx, h))
}

func TestConventions(t *testing.T) {
	run(t, "spans and metrics", func(f *fixture) {
		f.sqs.Inject(func(sqstest.Request) sqstest.Fault { return sqstest.Fault{Delay: 250 * time.Millisecond} })
		c := f.client(f.telemetry())
		ctx, request := f.tracers.Tracer("test").Start(f.Context(), "request")
		sent, err := c.Produce(ctx, "body")
		f.must(err)
		var inHandler trace.SpanContext
		f.consume(f.Context(), c, func(ctx context.Context, _ *sqstream.Message[string]) error {
			inHandler = trace.SpanContextFromContext(ctx)
			time.Sleep(2 * time.Second)
			return nil
		})

		send, process := f.span("send"), f.span("process")
		f.wantContinued()
		if !send.Parent().Equal(request.SpanContext()) || !inHandler.Equal(process.SpanContext()) {
			f.Error("the send span is not the caller's child, or the handler does not have the process span")
		}
		for name, kind := range map[string]trace.SpanKind{"send": trace.SpanKindProducer, "process": trace.SpanKindConsumer} {
			for key, want := range map[attribute.Key]string{
				"messaging.system": "aws_sqs", "messaging.operation.name": name, "messaging.operation.type": name,
				"messaging.destination.name": "orders", "messaging.message.id": sent.ID, "aws.sqs.queue.url": f.url, "error.type": "",
			} {
				if s := f.span(name); value(s.Attributes(), key) != want || s.SpanKind() != kind {
					f.Errorf("%s: kind %v, %s = %q, want %q", name, s.SpanKind(), key, value(s.Attributes(), key), want)
				}
			}
		}
		want := map[string]float64{
			"messaging.client.sent.messages:": 1, "messaging.client.operation.duration:": 0.25,
			"messaging.client.consumed.messages:": 1, "messaging.process.duration:": 2,
		}
		if got := f.measured(); !maps.Equal(got, want) {
			f.Errorf("measured %v, want %v", got, want)
		}
	})
	run(t, "new traces", func(f *fixture) {
		f.roundTrip(f.Context(), f.client(f.telemetry(otelsqs.WithNewTraces())), "body")
		if s := f.span("process"); s.Parent().IsValid() || len(s.Links()) != 1 || s.Links()[0].SpanContext.SpanID() != f.span("send").SpanContext().SpanID() {
			f.Errorf("parent %v, links %v", s.Parent(), s.Links())
		}
	})
	run(t, "the consumer's span is only linked", func(f *fixture) {
		f.sqs.Put(f.url, sqstest.Message{Body: "untraced"})
		ctx, consumer := f.tracers.Tracer("test").Start(f.Context(), "consumer")
		f.consume(ctx, f.client(f.telemetry()), func(context.Context, *sqstream.Message[string]) error { return nil })
		if s := f.span("process"); s.Parent().IsValid() || len(s.Links()) != 1 || !s.Links()[0].SpanContext.Equal(consumer.SpanContext()) {
			f.Errorf("parent %v, links %v", s.Parent(), s.Links())
		}
	})
}

func TestOutcomes(t *testing.T) {
	const body = "a body that is nobody's business"
	for name, test := range map[string]struct {
		outcome   error
		errorType string
	}{
		"error":     {errors.New("cannot ship " + body), "_OTHER"},
		"permanent": {sqstream.Permanent(nil), "permanent"},
		"put off":   {sqstream.RetryAfter(time.Minute, nil), ""},
		"unacked":   {nil, ""},
	} {
		run(t, name, func(f *fixture) {
			f.sqs.Put(f.url, sqstest.Message{Body: body})
			c := f.client(f.telemetry(), highlevel.WithAckMode(ack.Explicit))
			f.consume(f.Context(), c, func(context.Context, *sqstream.Message[string]) error { return test.outcome })
			s := f.span("process")
			if value(s.Attributes(), "error.type") != test.errorType || (s.Status().Code == codes.Error) != (test.errorType != "") || strings.Contains(s.Status().Description, body) {
				f.Errorf("status %v, attributes %v", s.Status(), s.Attributes())
			}
			if got := f.measured(); got["messaging.client.consumed.messages:"+test.errorType] != 1 {
				f.Errorf("measured %v", got)
			}
		})
	}
	run(t, "a failed send", func(f *fixture) {
		f.sqs.Inject(func(sqstest.Request) sqstest.Fault { return sqstest.Fault{Err: sqstest.ErrAccessDenied} })
		_, err := f.client(f.telemetry()).Produce(f.Context(), body)
		if got := f.measured(); f.span("send").Status().Code != codes.Error || got["messaging.client.sent.messages:AccessDenied"] != 1 {
			f.Errorf("measured %v for %v", got, err)
		}
	})
	run(t, "an untaken message is not counted", func(f *fixture) {
		f.sqs.Put(f.url, sqstest.Message{Body: body})
		_, stop := f.client(f.telemetry()).Reads(f.Context())
		time.Sleep(time.Second)
		f.must(stop())
		if s := f.span("process"); s.Status().Code == codes.Error || value(s.Attributes(), "sqstream.untaken") != "true" || len(f.measured()) != 0 {
			f.Errorf("status %v, attributes %v, measured %v", s.Status(), s.Attributes(), f.measured())
		}
	})
}

func TestNewRefusesBadOptions(t *testing.T) {
	srv := sqstest.NewServer()
	url := srv.CreateQueue("orders", nil)
	for want, opts := range map[string][]highlevel.Option{
		"option is nil":     {otelsqs.WithTelemetry(nil)},
		"propagator is nil": {otelsqs.WithTelemetry(otelsqs.WithTracerProvider(nil))},
		"twice":             {otelsqs.WithTelemetry(), otelsqs.WithTelemetry()},
	} {
		if _, err := highlevel.New(srv.Client(), url, sqstream.String(), opts...); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("error %v, want one with %q", err, want)
		}
	}
}
