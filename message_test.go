package sqstream_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/sqstream/sqstream"
)

func TestOnlyTheFirstDoneOfAMessageAndItsCopiesCounts(t *testing.T) {
	var outcomes []error
	m := sqstream.NewMessage(t.Context(), 1, sqstream.Metadata{}, func(err error) { outcomes = append(outcomes, err) })
	twin := *m
	if m.Settled() || m.Context() != t.Context() {
		t.Fatal("a new message is settled, or has another context")
	}
	twin.Done(io.EOF)
	m.Done(nil)
	if len(outcomes) != 1 || !errors.Is(outcomes[0], io.EOF) || !m.Settled() {
		t.Errorf("outcomes = %v, settled = %v", outcomes, m.Settled())
	}
}

func TestAMessageLiteralIsUsable(t *testing.T) {
	m := &sqstream.Message[int]{Body: 1}
	m.Done(nil)
	if m.Context() != context.Background() {
		t.Error("want the background context")
	}
}

func TestErrorsReachTheirCauseAndKeepBodiesOutOfTheirText(t *testing.T) {
	meta := sqstream.Metadata{ID: "id", RawBody: "secret"}
	for _, err := range []error{
		sqstream.Permanent(io.EOF),
		sqstream.RetryAfter(0, io.EOF),
		&sqstream.MessageError{Metadata: meta, Err: io.EOF},
		&sqstream.DecodeError{Metadata: meta, Err: io.EOF},
		&sqstream.UndeliveredError[string]{Messages: []sqstream.Outgoing[string]{{Body: "secret"}}, Err: io.EOF},
	} {
		if !errors.Is(err, io.EOF) || !strings.Contains(err.Error(), "EOF") || strings.Contains(err.Error(), "secret") {
			t.Errorf("%T: %v", err, err)
		}
	}
}

func TestWrappingNilIsNeverSuccess(t *testing.T) {
	if !errors.Is(sqstream.Permanent(nil), sqstream.ErrPermanent) || sqstream.RetryAfter(0, nil) == nil {
		t.Error("the message would be deleted")
	}
}
