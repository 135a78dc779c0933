// Package loopback lets the examples' tests stand in for AWS.
package loopback

import (
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/sqstream/sqstream/sqstest"
)

// Serve starts an SQS on 127.0.0.1 and points the standard AWS configuration at
// it, for this process and its children, until the test ends.
func Serve(t *testing.T) *sqstest.Server {
	srv := sqstest.NewServer()
	listener := httptest.NewServer(srv)
	t.Cleanup(listener.Close)

	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL":            listener.URL,
		"AWS_REGION":                  "us-east-1",
		"AWS_ACCESS_KEY_ID":           "test",
		"AWS_SECRET_ACCESS_KEY":       "test",
		"AWS_EC2_METADATA_DISABLED":   "true",
		"AWS_CONFIG_FILE":             os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		t.Setenv(name, value)
	}
	return srv
}
