package lowlevel

import (
	"fmt"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"
)

// EntryError is the failure of one entry in a batch call that succeeded as a
// whole. It is a [smithy.APIError].
type EntryError struct {
	Code, Message string
	// SenderFault says that SQS blames the entry, not itself.
	SenderFault bool
	// Uncertain says that the entry may have taken effect all the same: the SDK
	// had repeated the request, or the reply did not mention the entry.
	Uncertain bool
}

func (e *EntryError) Error() string {
	return fmt.Sprintf("batch entry failed: %s: %s", e.Code, e.Message)
}

// ErrorCode returns e.Code.
func (e *EntryError) ErrorCode() string { return e.Code }

// ErrorMessage returns e.Message.
func (e *EntryError) ErrorMessage() string { return e.Message }

// ErrorFault returns the side that SQS blames.
func (e *EntryError) ErrorFault() smithy.ErrorFault {
	if e.SenderFault {
		return smithy.FaultClient
	}
	return smithy.FaultServer
}

// entryID names an entry by its position, so that ids are distinct even when one
// message was delivered twice.
func entryID(i int) *string { return new(strconv.Itoa(i)) }

func entryIndex(id *string, n int) (int, bool) {
	i, err := strconv.Atoi(text(id))
	return i, err == nil && i >= 0 && i < n
}

var errUnanswered = &EntryError{Code: "MissingResult", Message: "the reply does not mention this entry", Uncertain: true}

// entryErrors puts a reply's results in the order of the n entries. Only an entry
// that is listed as successful gets nil.
func entryErrors[S any](n int, successful []S, id func(S) *string, failed []types.BatchResultErrorEntry, meta middleware.Metadata) []error {
	errs := make([]error, n)
	for i := range errs {
		errs[i] = errUnanswered
	}
	for _, e := range successful {
		if i, ok := entryIndex(id(e), n); ok {
			errs[i] = nil
		}
	}
	for _, e := range failed {
		if i, ok := entryIndex(e.Id, n); ok {
			attempts, _ := retry.GetAttemptResults(meta)
			errs[i] = &EntryError{text(e.Code), text(e.Message), e.SenderFault, len(attempts.Results) > 1}
		}
	}
	return errs
}
