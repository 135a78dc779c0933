// Package report is the default destination of errors that no call returns.
package report

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/sqstream/sqstream"
)

// Log writes err to [slog.Default] at error level. An error about a message is
// logged with the message's id and queue. Its body is left out, and is cut from
// the error's text, as are the values that the standard parsers quote.
func Log(err error) {
	if err == nil {
		return
	}
	title := "sqstream: error"
	var attrs []slog.Attr
	failures := failuresIn(err)
	if len(failures) > 0 {
		first := failures[0]
		title = first.title
		attrs = append(attrs,
			slog.String("message_id", first.ID),
			slog.String("queue", first.QueueURL),
			slog.Int("receive_count", first.ReceiveCount))
		if own, ok := asFailure(err); ok {
			err = own.cause // The rest of its text is in the attributes.
		}
	}
	text := fmt.Sprint(err)
	for _, f := range failures {
		text = withoutBody(text, f.RawBody)
	}
	if len(failures) > 0 {
		text = withoutParsedValues(text)
	}
	slog.LogAttrs(context.Background(), slog.LevelError, title, append(attrs, slog.String("error", text))...)
}

// failure is an error about one message.
type failure struct {
	sqstream.Metadata
	title string
	cause error
}

//nolint:errorlint // It looks at one link of the chain.
func asFailure(err error) (failure, bool) {
	switch e := err.(type) {
	case *sqstream.MessageError:
		return failure{e.Metadata, "sqstream: message failed", e.Err}, true
	case *sqstream.DecodeError:
		return failure{e.Metadata, "sqstream: message could not be decoded", e.Err}, true
	}
	return failure{}, false
}

// failuresIn returns every failure in err's tree, outermost first.
//
//nolint:errorlint // errors.As would stop at the first.
func failuresIn(err error) (found []failure) {
	if f, ok := asFailure(err); ok {
		found = append(found, f)
	}
	switch e := err.(type) {
	case interface{ Unwrap() error }:
		found = append(found, failuresIn(e.Unwrap())...)
	case interface{ Unwrap() []error }:
		for _, branch := range e.Unwrap() {
			found = append(found, failuresIn(branch)...)
		}
	}
	return found
}
