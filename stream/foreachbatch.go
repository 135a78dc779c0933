package stream

import (
	"context"
	"time"

	"github.com/sqstream/sqstream"
)

// ForEachBatch ends a pipeline with a function of many messages, running up to
// workers calls at once. It blocks until in has closed and every message is
// settled. Members are in input order; batches are only with one worker.
//
// A batch is cut at size messages, within after its first, or when in closes.
// If within is not positive, it takes only messages that are ready. A message
// whose context ends before f starts is left out, and f never gets an empty batch.
//
// f may settle single members with Done, and what it returns settles the others.
// The slice is f's to reorder or overwrite. Its context has the first member's
// values, and ends when the contexts of all members have ended, or f returns.
func ForEachBatch[T any](in <-chan *sqstream.Message[T], size int, within time.Duration, workers int, f func(context.Context, []*sqstream.Message[T]) error) {
	requirePositive("ForEachBatch", "size", size)
	requirePositive("ForEachBatch", "workers", workers)
	eachBatch(in, size, within, workers, func(b batch[T]) {
		if b.attempt(f) {
			b.settle(nil)
		}
	})
}
