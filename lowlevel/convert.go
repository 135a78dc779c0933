package lowlevel

import (
	"math"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
)

func text(s *string) string { return aws.ToString(s) }

// optional leaves an empty string out of the request.
func optional(s *string) *string {
	if *s == "" {
		return nil
	}
	return s
}

func seconds(d time.Duration) int32 { return clamp(int64(math.Ceil(d.Seconds()))) }

// clamp keeps a number that is out of range from wrapping round into range.
func clamp(n int64) int32 { return int32(min(max(n, math.MinInt32), math.MaxInt32)) }

func isBinary(attributeType string) bool { return strings.HasPrefix(attributeType, "Binary") }
