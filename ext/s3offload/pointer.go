package s3offload

import (
	"encoding/json"
	"errors"
	"fmt"
)

// The extended clients know a pointer by one of these attributes.
const (
	sizeAttribute       = "ExtendedPayloadSize"
	legacySizeAttribute = "SQSLargePayloadSize"
)

var errMalformed = errors.New(`s3offload: the pointer is not of the form ["class",{"s3BucketName":"...","s3Key":"..."}]`)

// pointer says where a body is.
type pointer struct {
	Bucket string `json:"s3BucketName"`
	Key    string `json:"s3Key"`
}

// parsePointer reads a body that opens like a pointer.
func parsePointer(text string) (p pointer, _ error) {
	var parts []json.RawMessage
	if json.Unmarshal([]byte(text), &parts) != nil || len(parts) != 2 || json.Unmarshal(parts[1], &p) != nil || p.Bucket == "" || p.Key == "" {
		return p, errMalformed
	}
	return p, nil
}

func (p pointer) encode(class string) string {
	place, _ := json.Marshal(p) // Two strings cannot fail.
	return `["` + class + `",` + string(place) + `]`
}

func (p pointer) String() string { return fmt.Sprintf("%.1300q", "s3://"+p.Bucket+"/"+p.Key) }
