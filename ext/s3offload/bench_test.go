package s3offload_test

import (
	"context"
	"strings"
	"testing"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/ext/s3offload"
	"github.com/sqstream/sqstream/highlevel"
	"github.com/sqstream/sqstream/sqstest"
)

// BenchmarkRoundTrip sends, reads and acks one message, with SQS and S3 in memory.
func BenchmarkRoundTrip(b *testing.B) {
	offload := []highlevel.Option{s3offload.WithBucket(newFakeS3().client(), bucket, s3offload.WithRemoval())}
	for _, bench := range []struct {
		name string
		size int
		opts []highlevel.Option
	}{{"256B/without", 256, nil}, {"256B", 256, offload}, {"4MiB", 4 << 20, offload}} {
		b.Run(bench.name, func(b *testing.B) {
			ctx, srv, body := b.Context(), sqstest.NewServer(), strings.Repeat("x", bench.size)
			c, err := highlevel.New(srv.Client(), srv.CreateQueue("orders", nil), sqstream.String(), bench.opts...)
			if err != nil {
				b.Fatal(err)
			}
			defer c.Close(context.Background())
			b.SetBytes(int64(bench.size))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := c.Produce(ctx, body); err != nil {
					b.Fatal(err)
				}
				msgs, err := c.Read(ctx, 1)
				if err != nil || len(msgs) != 1 || c.Ack(ctx, msgs[0]) != nil {
					b.Fatal(len(msgs), err)
				}
			}
		})
	}
}
