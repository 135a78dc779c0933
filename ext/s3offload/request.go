package s3offload

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/sqstream/sqstream/internal/fault"
	"github.com/sqstream/sqstream/internal/send"
)

var errStalled = fmt.Errorf("S3 did not answer in time: %w", context.DeadlineExceeded)

// call makes one request. It may ask allowFor for the time to transfer so many bytes.
type call func(ctx context.Context, allowFor func(bytes int64)) error

// request repeats do through passing faults.
func request(ctx context.Context, action string, p pointer, do call) error {
	err := attempt(ctx, do)
	giveUp := time.Now().Add(send.RetryFor)
	for failures := 1; err != nil && passing(err) && time.Now().Before(giveUp) && fault.Sleep(ctx, fault.Backoff(failures)); failures++ {
		err = attempt(ctx, do)
	}
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil && !errors.Is(err, ctx.Err()):
		err = fmt.Errorf("%w, after: %w", ctx.Err(), err)
	case fault.Denied(err):
		err = fmt.Errorf("grant s3:%s on it: %w", action, err)
	case ctx.Err() == nil && passing(err):
		err = fmt.Errorf("%w (%w)", err, send.ErrGaveUp)
	}
	return fmt.Errorf("s3offload: %s %v: %w", action, p, err)
}

// attempt runs do with a deadline, which is a timer because a download learns its
// size only from the reply.
func attempt(ctx context.Context, do call) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timer := time.AfterFunc(fault.RequestTimeout, func() { cancel(errStalled) })
	defer timer.Stop()
	err := do(ctx, func(bytes int64) { timer.Reset(send.TimeFor(bytes)) })
	if err != nil && errors.Is(context.Cause(ctx), errStalled) {
		return errStalled
	}
	return err
}

func passing(err error) bool {
	// S3 redirects a client that is set up for another region than the bucket's.
	response, ok := errors.AsType[*smithyhttp.ResponseError](err)
	wrongRegion := ok && response.HTTPStatusCode() == http.StatusMovedPermanently
	return !wrongRegion && !errors.Is(err, ErrTooLarge) && fault.Classify(err) == fault.Passing
}
