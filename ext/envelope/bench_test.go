package envelope_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/ext/envelope"
)

func BenchmarkDecode(b *testing.B) {
	for _, size := range []struct {
		name           string
		bytes, records int
	}{{"small", 200, 1}, {"large", 256 << 10, 500}} {
		s, _ := orders.Encode(order{ID: "7", Note: strings.Repeat("n", size.bytes)})
		records, _ := envelope.S3().Encode(envelope.S3Event{Records: slices.Repeat(createdEvent.Records, size.records)})
		benchmark(b, "none/"+size.name, orders, s)
		benchmark(b, "SNS/"+size.name, envelope.SNS(orders), notification(s))
		benchmark(b, "SNS-raw/"+size.name, envelope.SNS(orders), s)
		benchmark(b, "EventBridge/"+size.name, envelope.EventBridge(orders), event(s))
		benchmark(b, "S3/"+size.name, envelope.S3(), records)
	}
}

func benchmark[T any](b *testing.B, name string, c sqstream.Codec[T], s string) {
	b.Run(name, func(b *testing.B) {
		b.SetBytes(int64(len(s)))
		b.ReportAllocs()
		for b.Loop() {
			if _, err := c.Decode(s); err != nil {
				b.Fatal(err)
			}
		}
	})
}
