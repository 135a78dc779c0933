package otelsqs_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/ext/otelsqs"
	"github.com/sqstream/sqstream/highlevel"
	"github.com/sqstream/sqstream/sqstest"
)

const limit = 2048 // of the fixture's queue

type fixture struct {
	*testing.T
	sqs     *sqstest.Server
	url     string
	spans   *tracetest.SpanRecorder
	tracers *sdktrace.TracerProvider
	metrics *sdkmetric.ManualReader
	meters  *sdkmetric.MeterProvider
}

// run runs a test in virtual time.
func run(t *testing.T, name string, test func(f *fixture)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			f := &fixture{T: t, sqs: sqstest.NewServer(), spans: tracetest.NewSpanRecorder(), metrics: sdkmetric.NewManualReader()}
			f.url = f.sqs.CreateQueue("orders", map[string]string{"MaximumMessageSize": fmt.Sprint(limit)})
			f.tracers = sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(f.spans))
			f.meters = sdkmetric.NewMeterProvider(sdkmetric.WithReader(f.metrics))
			test(f)
		})
	})
}

func (f *fixture) telemetry(opts ...otelsqs.Option) highlevel.Option {
	return otelsqs.WithTelemetry(append([]otelsqs.Option{
		otelsqs.WithTracerProvider(f.tracers), otelsqs.WithMeterProvider(f.meters),
		otelsqs.WithPropagator(propagation.NewCompositeTextMapPropagator(propagation.Baggage{}, propagation.TraceContext{})),
	}, opts...)...)
}

func (f *fixture) client(opts ...highlevel.Option) *highlevel.Client[string] {
	f.Helper()
	c, err := highlevel.New(f.sqs.Client(), f.url, sqstream.String(), append(opts, highlevel.WithOnError(func(error) {}))...)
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

// roundTrip sends a message, then reads and acks it.
func (f *fixture) roundTrip(ctx context.Context, c *highlevel.Client[string], body string, opts ...sqstream.SendOption) *sqstream.Message[string] {
	f.Helper()
	_, err := c.Produce(ctx, body, opts...)
	f.must(err)
	msgs, err := c.Read(f.Context(), 1)
	f.must(err)
	f.must(c.Ack(f.Context(), msgs[0]))
	return msgs[0]
}

// span returns the last span of an operation.
func (f *fixture) span(operation string) (last sdktrace.ReadOnlySpan) {
	f.Helper()
	for _, s := range f.spans.Ended() {
		if s.Name() == operation+" orders" {
			last = s
		}
	}
	if last == nil {
		f.Fatalf("no %s span has ended", operation)
	}
	return last
}

func (f *fixture) wantContinued() {
	f.Helper()
	if parent, send := f.span("process").Parent(), f.span("send").SpanContext(); !parent.Equal(send.WithRemote(true)) {
		f.Errorf("the process span's parent is %v, want the send span %v", parent, send)
	}
}

// measured returns each series' sum, under the metric's name and any error type.
func (f *fixture) measured() map[string]float64 {
	var collected metricdata.ResourceMetrics
	f.must(f.metrics.Collect(f.Context(), &collected))
	sums := map[string]float64{}
	for _, scope := range collected.ScopeMetrics {
		for _, m := range scope.Metrics {
			add := func(set attribute.Set, sum float64) {
				if value(set.ToSlice(), "messaging.destination.name") != "orders" {
					f.Errorf("%s does not name the queue: %v", m.Name, set.ToSlice())
				}
				sums[m.Name+":"+value(set.ToSlice(), "error.type")] += sum
			}
			switch data := m.Data.(type) {
			case metricdata.Sum[int64]:
				for _, p := range data.DataPoints {
					add(p.Attributes, float64(p.Value))
				}
			case metricdata.Histogram[float64]:
				for _, p := range data.DataPoints {
					add(p.Attributes, p.Sum)
				}
			}
		}
	}
	return sums
}

func value(attributes []attribute.KeyValue, key attribute.Key) string {
	for _, a := range attributes {
		if a.Key == key {
			return fmt.Sprint(a.Value.AsInterface())
		}
	}
	return ""
}
