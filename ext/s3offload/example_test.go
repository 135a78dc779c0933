package s3offload_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/ext/s3offload"
	"github.com/sqstream/sqstream/highlevel"
	"github.com/sqstream/sqstream/sqstest"
)

func Example() {
	ctx := context.Background()
	srv := sqstest.NewServer()
	s3Client := newFakeS3().client() // In a program: s3.NewFromConfig(cfg).

	reports, err := highlevel.New(srv.Client(), srv.CreateQueue("reports", nil), sqstream.String(),
		s3offload.WithBucket(s3Client, "report-bodies", s3offload.WithRemoval()))
	if err != nil {
		log.Fatal(err)
	}
	defer reports.Close(ctx)

	if _, err := reports.Produce(ctx, strings.Repeat("x", 5<<20)); err != nil {
		log.Fatal(err)
	}
	msgs, err := reports.Read(ctx, 1)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(msgs[0].Body), "bytes, of which", len(msgs[0].RawBody), "went through SQS")
	msgs[0].Done(nil)
	// Output: 5242880 bytes, of which 124 went through SQS
}
