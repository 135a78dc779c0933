package sqstream_test

import (
	"os/exec"
	"strings"
	"testing"
)

func TestPackagesCompileOnlyWhatTheyNeed(t *testing.T) {
	sdk := []string{"aws-sdk-go-v2", "smithy-go"}
	for pkg, banned := range map[string][]string{
		".":           sdk,
		"./ack":       sdk,
		"./stream":    sdk,
		"./router":    sdk,
		"./highlevel": {"/ext/", "sqstest", "service/s3", "opentelemetry", "protobuf", "klauspost", "aws-lambda-go", "cobra"},
	} {
		deps, err := exec.CommandContext(t.Context(), "go", "list", "-deps", pkg).Output()
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range banned {
			if strings.Contains(string(deps), name) {
				t.Errorf("%s depends on %s", pkg, name)
			}
		}
	}
}
