package lowlevel

import (
	"encoding/json"
	"io"
	"net/http"
	"reflect"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/sqstest"
)

func TestBatchRequestsAreWrittenAsTheSDKWritesThem(t *testing.T) {
	type request struct {
		Target, ContentType, QueryMode, Path string
		Body                                 any
	}
	var seen []request
	api := sqs.New(sqstest.NewServer().Client().Options(), func(o *sqs.Options) {
		o.HTTPClient = smithyhttp.ClientDoFunc(func(r *http.Request) (*http.Response, error) {
			got := request{r.Header.Get("X-Amz-Target"), r.Header.Get("Content-Type"), r.Header.Get("X-Amzn-Query-Mode"), r.Method + r.URL.Path, nil}
			body, _ := io.ReadAll(r.Body)
			if err := json.Unmarshal(body, &got.Body); err != nil || r.ContentLength != int64(len(body)) {
				t.Errorf("%d bytes announced for %q: %v", r.ContentLength, body, err)
			}
			seen = append(seen, got)
			return smithyhttp.NopClient{}.Do(r)
		})
	})
	lean, plain := New(api), New(api)
	plain.options = nil
	for _, c := range []*Client{lean, plain} {
		_, _ = c.SendMessageBatch(t.Context(), "url", []sqstream.Outgoing[string]{{}, {
			Body: "\"<é>\\\n\x00\x7f\xff\u2028😀",
			Headers: sqstream.Headers{GroupID: "g", DedupID: "d", TraceHeader: "Root=1", Delay: 5e9, Attributes: map[string]sqstream.Attribute{
				"s": {Value: "v"}, "empty": {}, "b": {Type: "Binary", Value: "\x00\xff"},
			}},
		}})
		_, _ = c.DeleteMessageBatch(t.Context(), "url", []string{"a+/=", ""})
		_, _ = c.ChangeMessageVisibilityBatch(t.Context(), "url", []VisibilityChange{{"a", 0}, {"b", 1e9}})
	}
	if len(seen) != 6 || !reflect.DeepEqual(seen[:3], seen[3:]) {
		t.Errorf("ours, then the SDK's: %+v", seen)
	}
}
