package otelsqs

import (
	"context"
	"strings"
	"testing"

	"go.opentelemetry.io/otel/propagation"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/internal/hook"
	"github.com/sqstream/sqstream/internal/queue"
	"github.com/sqstream/sqstream/internal/settings"
	"github.com/sqstream/sqstream/lowlevel"
	"github.com/sqstream/sqstream/sqstest"
)

// BenchmarkMessage measures what telemetry adds to one send and one hand-over. It
// calls the hooks itself, since a round trip through the SDK would drown them.
func BenchmarkMessage(b *testing.B) {
	srv := sqstest.NewServer()
	q := queue.New(b.Context(), lowlevel.New(srv.Client()), srv.CreateQueue("orders", nil))
	sdk := []Option{
		WithTracerProvider(sdktrace.NewTracerProvider()), WithPropagator(propagation.TraceContext{}),
		WithMeterProvider(sdkmetric.NewMeterProvider(sdkmetric.WithReader(sdkmetric.NewManualReader()))),
	}
	for _, bench := range []struct {
		name string
		size int
		opts []Option
	}{{"no providers", 256, nil}, {"256B", 256, sdk}, {"512KiB", 512 << 10, sdk}} {
		b.Run(bench.name, func(b *testing.B) {
			var s settings.Settings
			if err := WithTelemetry(bench.opts...)(&s); err != nil {
				b.Fatal(err)
			}
			ctx, h, body := context.Background(), s.Hooks[0], strings.Repeat("x", bench.size)
			m, meta := &hook.Send{Outgoing: &sqstream.Outgoing[string]{Body: body}, Queue: q}, &sqstream.Metadata{ID: "id", QueueURL: q.URL, RawBody: body}
			b.ReportAllocs()
			for b.Loop() {
				m.Headers, m.Spare = sqstream.Headers{}, nil
				sent, _ := h.BeforeSend(ctx, m)
				sent(sqstream.Sent{ID: meta.ID})
				meta.Attributes, meta.TraceHeader = m.Attributes, m.TraceHeader
				_, settled := h.HandOver(ctx, meta)
				settled(nil)
			}
		})
	}
}
