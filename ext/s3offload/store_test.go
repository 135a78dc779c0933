package s3offload_test

import (
	"net/http"
	"strconv"
	"strings"
	"testing"
)

func TestObjectThatEndsEarlyIsFetchedAgain(t *testing.T) {
	run(t, "standard", func(f *fixture) {
		f.s3.intercept = func(r *http.Request, n int) (*http.Response, error) {
			if r.Method != http.MethodGet || n > 1 {
				return nil, nil
			}
			response := reply(strings.NewReader(large[:100]))
			response.Header.Set("Content-Length", strconv.Itoa(len(large)))
			return response, nil
		}
		c := f.client(f.offload())
		f.produce(c, large)
		if got := f.read(c).Body; got != large {
			f.Errorf("got %d bytes, want %d", len(got), len(large))
		}
	})
}
