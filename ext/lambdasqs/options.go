package lambdasqs

// Option configures [Handler].
type Option func(*settings)

type settings struct {
	partial bool
	onError func(error)
}

// WithReportBatchItemFailures answers with the list of failed messages instead
// of failing the invocation, so that Lambda deletes the others.
//
// Pass it only if the event source mapping has ReportBatchItemFailures among its
// FunctionResponseTypes. Otherwise Lambda ignores the list and deletes the failed
// messages too.
func WithReportBatchItemFailures() Option {
	return func(s *settings) { s.partial = true }
}

// WithOnError passes failures to f, on the invocation's goroutine: a
// [*sqstream.DecodeError] or [*sqstream.MessageError] for each failed message,
// and one error when time runs out. By default, or if f is nil, they go to
// [sqstream.LogError], which leaves out bodies.
func WithOnError(f func(error)) Option {
	return func(s *settings) { s.onError = f }
}
