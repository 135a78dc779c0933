package sqstream_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sqstream/sqstream"
)

type entry struct {
	Level, Msg, Queue, Error string
	ID                       string `json:"message_id"`
}

func logged(t *testing.T, err error) (e entry) {
	t.Helper()
	var out bytes.Buffer
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewJSONHandler(&out, nil)))
	sqstream.LogError(err)
	if err := json.Unmarshal(out.Bytes(), &e); err != nil {
		t.Fatalf("want one entry, got %q: %v", &out, err)
	}
	return e
}

func meta(body string) sqstream.Metadata {
	return sqstream.Metadata{ID: "m1", QueueURL: "orders", ReceiveCount: 1, RawBody: body}
}

func TestLogNamesTheMessage(t *testing.T) {
	boom := errors.New("boom")
	for err, want := range map[error]entry{
		boom: {"ERROR", "sqstream: error", "", "boom", ""},
		&sqstream.MessageError{Metadata: meta("1"), Err: boom}: {"ERROR", "sqstream: message failed", "orders", "boom", "m1"},
		&sqstream.DecodeError{Metadata: meta("1"), Err: boom}:  {"ERROR", "sqstream: message could not be decoded", "orders", "boom", "m1"},
	} {
		if got := logged(t, err); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestLogCutsTheBodyAndNothingElse(t *testing.T) {
	for _, c := range []struct{ body, text, want string }{
		{`{"card":"4111"}`, `bad {"card":"4111"} here`, "bad [redacted] here"},
		{"a \"b\"\n", `bad "a \"b\"\n" here`, "bad [redacted] here"},
		{"grün", `bad "gr\u00fcn"`, "bad [redacted]"},
		{"0123456789abcdef", "x0123456789abcdefx", "x[redacted]x"},
		{"1234", "pin 1234 is not 12345", "pin [redacted] is not 12345"},
		{"a", "not a valid name: a", "not a valid name: [redacted]"},
		{"e", `the value "e" failed`, "the value [redacted] failed"},
		{":", "read: timeout", "read: timeout"},
		{" ", "read: timeout", "read: timeout"},
		{"", `no route for ""`, `no route for ""`},
	} {
		if got := logged(t, &sqstream.MessageError{Metadata: meta(c.body), Err: errors.New(c.text)}).Error; got != c.want {
			t.Errorf("body %q: got %q, want %q", c.body, got, c.want)
		}
	}
}

func TestLogCutsEveryBodyOfJoinedErrors(t *testing.T) {
	failed := func(body string) error {
		return &sqstream.DecodeError{Metadata: meta(body), Err: errors.New("bad " + body)}
	}
	got := logged(t, fmt.Errorf("read: %w", errors.Join(failed("secret one"), failed("secret two"))))
	if strings.Contains(got.Error, "secret") || !strings.HasPrefix(got.Error, "read: ") || got.ID != "m1" {
		t.Errorf("got %+v", got)
	}
}

func TestLogCutsWhatParsersQuote(t *testing.T) {
	unmarshal := func(s string) error {
		var v struct {
			Small  int8
			At     time.Time
			Quoted int `json:",string"`
			Number json.Number
			Keys   map[int]bool
		}
		return json.Unmarshal([]byte(s), &v)
	}
	_, atoi := strconv.Atoi("x777")
	_, duration := time.ParseDuration("777x777")
	_, extra := time.Parse(time.DateOnly, "2020-01-02 777")
	for _, err := range []error{
		atoi, duration, extra,
		errors.New("proto: syntax error (line 1:9): invalid value x777"),
		errors.New(`proto: (line 1:9): invalid value for enum field state: "x 777"`),
		unmarshal(`{"Small":777}`), unmarshal(`{"At":"x\"777"}`), unmarshal(`{"Quoted":"x777"}`),
		unmarshal(`{"Number":"x777"}`), unmarshal(`{"Keys":{"x 777":true}}`), unmarshal(`{7`),
	} {
		got := logged(t, &sqstream.DecodeError{Metadata: meta("compressed"), Err: errors.New(err.Error())}).Error
		if strings.Contains(got, "777") || strings.Contains(got, "'7'") || !strings.Contains(got, "[redacted]") || got[:5] != err.Error()[:5] {
			t.Errorf("%q was logged as %q", err, got)
		}
	}
}
