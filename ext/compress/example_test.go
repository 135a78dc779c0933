package compress_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/ext/compress"
)

func ExampleZstd() {
	type Report struct{ Text string }
	codec := compress.Zstd(sqstream.JSON[Report](), compress.WithMaxSize(4<<20))

	body, err := codec.Encode(Report{Text: strings.Repeat("all is well. ", 200_000)})
	if err != nil {
		log.Fatal(err)
	}
	report, err := codec.Decode(body)
	fmt.Println(len(body) < 1024, len(report.Text), err)
	// Output: true 2600000 <nil>
}
