package stream_test

import (
	"context"
	"testing"
	"time"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/stream"
)

// BenchmarkStage times one message from a source, through a stage, to its ack.
// "None" is the share of the source and the reader.
func BenchmarkStage(b *testing.B) {
	parts := []int{0}
	for _, c := range []struct {
		name string
		run  func(<-chan message)
	}{
		{"None", ackAll[int]},
		{"Map", func(in <-chan message) { ackAll(stream.Map(in, 1, identity)) }},
		{"Map32Workers", func(in <-chan message) { ackAll(stream.Map(in, 32, identity)) }},
		{"Filter", func(in <-chan message) { ackAll(stream.Filter(in, func(message) bool { return true })) }},
		{"Merge", func(in <-chan message) { ackAll(stream.Merge(in)) }},
		{"MapThenSplit", func(in <-chan message) {
			ackAll(stream.Split(stream.Map(in, 1, func(context.Context, message) ([]int, error) { return parts, nil })))
		}},
		{"MapBatch100", func(in <-chan message) { ackAll(stream.MapBatch(in, 100, time.Second, 4, identities)) }},
		{"ForEach", func(in <-chan message) {
			stream.ForEach(in, 32, func(context.Context, message) error { return nil })
		}},
		{"ForEachBatch100", func(in <-chan message) {
			stream.ForEachBatch(in, 100, time.Second, 4, func(context.Context, []message) error { return nil })
		}},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			in, finished := make(chan message), make(chan struct{})
			go func() {
				defer close(finished)
				c.run(in)
			}()
			for b.Loop() {
				in <- sqstream.NewMessage(b.Context(), 0, sqstream.Metadata{}, nil)
			}
			close(in)
			<-finished
		})
	}
}
