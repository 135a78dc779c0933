package otelsqs

import (
	"strings"

	"go.opentelemetry.io/otel/trace"
)

// formatXRay writes span as Root=1-<8 hex>-<24 hex>;Parent=<16 hex>;Sampled=<0 or 1>.
func formatXRay(span trace.SpanContext) string {
	id, sampled := span.TraceID().String(), "0"
	if span.IsSampled() {
		sampled = "1"
	}
	return "Root=1-" + id[:8] + "-" + id[8:] + ";Parent=" + span.SpanID().String() + ";Sampled=" + sampled
}

// parseXRay returns the span that header names, which is invalid if it names none.
func parseXRay(header string) trace.SpanContext {
	span := trace.SpanContextConfig{Remote: true}
	for field := range strings.SplitSeq(header, ";") {
		switch name, value, _ := strings.Cut(strings.TrimSpace(field), "="); name {
		case "Root":
			if id, ok := strings.CutPrefix(value, "1-"); ok {
				span.TraceID, _ = trace.TraceIDFromHex(strings.Replace(id, "-", "", 1))
			}
		case "Parent":
			span.SpanID, _ = trace.SpanIDFromHex(value)
		case "Sampled":
			span.TraceFlags = span.TraceFlags.WithSampled(value == "1")
		}
	}
	return trace.NewSpanContext(span)
}
