// Package fault tells the SQS errors that pass from those that need a person, and
// paces retries.
package fault

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// RequestTimeout is how long a request may take, on top of a poll's wait.
const RequestTimeout = 10 * time.Second

// Kind is what can be done about an error.
type Kind int

const (
	// Passing faults may be gone on the next try.
	Passing Kind = iota
	// Refused means that SQS will not accept this request or entry.
	Refused
	// Fatal faults fail every request until a person fixes the queue or the role.
	Fatal
)

// Classify returns the kind of a non-nil error from package lowlevel.
func Classify(err error) Kind {
	if advice(err) != "" {
		return Fatal
	}
	api, ok := errors.AsType[smithy.APIError](err)
	if !ok || hasAny(api.ErrorCode(), "Throttl", "OverLimit", "LimitExceeded", "ExpiredToken", "InvalidToken", "RequestExpired", "RequestTime", "Internal", "Unavailable") {
		return Passing
	}
	if response, ok := errors.AsType[*smithyhttp.ResponseError](err); ok {
		status := response.HTTPStatusCode()
		if status < 400 || status >= 500 || status == 408 || status == 429 {
			return Passing
		}
	} else if api.ErrorFault() != smithy.FaultClient {
		return Passing
	}
	return Refused
}

const denied = "access is denied"

// Denied reports whether err is for want of a permission.
func Denied(err error) bool { return advice(err) == denied }

// advice says what a person has to fix, or nothing if err is not of that kind.
func advice(err error) string {
	api, ok := errors.AsType[smithy.APIError](err)
	if !ok {
		// The SDK has no type for a failed endpoint rule.
		if _, ok := errors.AsType[*aws.MissingRegionError](err); ok || strings.Contains(err.Error(), "endpoint rule error") {
			return "the SDK client has no usable endpoint: check its region and endpoint settings"
		}
		return ""
	}
	switch code := api.ErrorCode(); {
	case hasAny(code, "NonExistentQueue", "QueueDoesNotExist", "InvalidAddress"):
		return "the queue does not exist: check its URL, region and account"
	case hasAny(code, "KMS.", "Kms") && !hasAny(code, "Throttl"):
		return "the queue's KMS key cannot be used: check that it is enabled, and grant kms:Decrypt and kms:GenerateDataKey"
	case hasAny(code, "AccessDenied", "NotAuthorized"):
		return denied
	case hasAny(code, "InvalidClientTokenId", "UnrecognizedClient", "SignatureDoesNotMatch", "MissingAuthenticationToken", "InvalidSecurity"):
		return "the credentials were not accepted: check them"
	}
	return ""
}

func hasAny(code string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(code, part) })
}

// Explain wraps err with the queue, the IAM action that was tried and, for a
// fatal fault, what to fix.
func Explain(err error, action, queueURL string) error {
	switch fix := advice(err); fix {
	case "":
		return fmt.Errorf("sqstream: %s on %s: %w", action, queueURL, err)
	case denied:
		return fmt.Errorf("sqstream: access to %s is denied: grant sqs:%s on it: %w", queueURL, action, err)
	default:
		return fmt.Errorf("sqstream: sqs:%s on %s: %s: %w", action, queueURL, fix, err)
	}
}

// Backoff returns the pause after the nth failure in a row: 100 ms, doubling up
// to 5 s, less up to half at random.
func Backoff(n int) time.Duration {
	d := min(100*time.Millisecond<<min(max(n-1, 0), 6), 5*time.Second)
	return d - rand.N(d/2)
}

// Ahead keeps a timer's duration above zero. Inside testing/synctest, two goroutines that
// set timers which are already due can crash Go 1.26's race detector.
func Ahead(d time.Duration) time.Duration { return max(d, time.Nanosecond) }

// Sleep pauses for d, and reports whether ctx lasted that long.
func Sleep(ctx context.Context, d time.Duration) bool {
	if d <= 0 {
		return ctx.Err() == nil
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
