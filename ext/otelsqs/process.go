package otelsqs

import (
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.44.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/internal/hook"
)

// The conventions have no names for these.
const (
	receiveCountKey = attribute.Key("sqstream.receive_count")
	untakenKey      = attribute.Key("sqstream.untaken")
)

func (t *telemetry) handOver(ctx context.Context, meta *sqstream.Metadata) (context.Context, func(error)) {
	t.bind(meta.QueueURL)
	start, options := time.Now(), t.process.spanOptions
	ambient := trace.SpanContextFromContext(ctx)
	ctx, creator := t.extract(ctx, meta)
	for _, related := range []trace.SpanContext{creator, ambient} {
		if related.IsValid() {
			options = append(options, trace.WithLinks(trace.Link{SpanContext: related}))
		}
	}
	// The consumer's own span is never the parent: it can last for days.
	if t.newTraces || !creator.IsValid() {
		options = append(options, trace.WithNewRoot())
	}
	ctx, span := t.tracer.Start(ctx, t.process.spanName, options...)
	if span.IsRecording() {
		span.SetAttributes(semconv.MessagingMessageID(meta.ID), receiveCountKey.Int(meta.ReceiveCount))
	}
	return ctx, func(outcome error) {
		if errors.Is(outcome, hook.ErrUntaken) {
			span.SetAttributes(untakenKey.Bool(true))
			span.End()
			return
		}
		t.process.finish(ctx, start, failure(outcome), meta.RawBody)
	}
}

// failure returns outcome, or nil if that merely puts the message off.
func failure(outcome error) error {
	if retry, ok := outcome.(*sqstream.RetryError); ok && retry.Err == nil || outcome == hook.ErrUnacked { //nolint:errorlint // Wrapped or joined, they say more.
		return nil
	}
	return outcome
}
