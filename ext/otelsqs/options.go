package otelsqs

import (
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

type config struct {
	tracers    trace.TracerProvider
	meters     metric.MeterProvider
	propagator propagation.TextMapPropagator
	newTraces  bool
}

// Option configures [WithTelemetry].
type Option func(*config)

// WithTracerProvider sets the source of spans. The default is the global one.
func WithTracerProvider(p trace.TracerProvider) Option {
	return func(c *config) { c.tracers = p }
}

// WithMeterProvider sets the source of metrics. The default is the global one.
func WithMeterProvider(p metric.MeterProvider) Option {
	return func(c *config) { c.meters = p }
}

// WithPropagator sets what writes the context to message attributes, and reads it from
// them. The default is the global one, which does nothing until it is set: the
// context then travels in AWSTraceHeader alone.
func WithPropagator(p propagation.TextMapPropagator) Option {
	return func(c *config) { c.propagator = p }
}

// WithNewTraces makes each process span the root of a trace, sampled on its own, that
// only links to the send span. By default it is also the send span's child.
func WithNewTraces() Option {
	return func(c *config) { c.newTraces = true }
}
