package ack_test

import (
	"errors"
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/ack"
)

func TestDecide(t *testing.T) {
	const backoff = 30 * time.Second
	var (
		permanent = sqstream.Permanent(io.EOF)
		soon      = sqstream.RetryAfter(time.Second, io.EOF)
		late      = sqstream.RetryAfter(time.Hour, nil)

		deleted    = ack.Decision{Action: ack.Delete}
		released   = ack.Decision{Action: ack.Release}
		deadLetter = ack.Decision{Action: ack.DeadLetter, Delay: backoff}
	)
	retry := func(d time.Duration) ack.Decision { return ack.Decision{Action: ack.Retry, Delay: d} }
	for name, c := range map[string]struct {
		outcome           ack.Outcome
		onSuccess, always ack.Decision
	}{
		"success":                  {ack.Outcome{}, deleted, deleted},
		"success after the stop":   {ack.Outcome{Stopped: true}, deleted, deleted},
		"error":                    {ack.Outcome{Err: io.EOF}, retry(backoff), deleted},
		"error after the stop":     {ack.Outcome{Err: permanent, Stopped: true, CanDeadLetter: true}, released, released},
		"error after a timeout":    {ack.Outcome{Err: io.EOF, Expired: true}, retry(backoff), retry(backoff)},
		"undecodable":              {ack.Outcome{Err: &sqstream.DecodeError{Err: io.EOF}}, retry(backoff), retry(backoff)},
		"retry after":              {ack.Outcome{Err: fmt.Errorf("wrapped: %w", soon)}, retry(time.Second), retry(time.Second)},
		"negative delay":           {ack.Outcome{Err: sqstream.RetryAfter(-time.Second, nil)}, retry(0), retry(0)},
		"permanent":                {ack.Outcome{Err: fmt.Errorf("wrapped: %w", permanent), CanDeadLetter: true}, deadLetter, deadLetter},
		"permanent, nowhere to go": {ack.Outcome{Err: permanent}, retry(backoff), deleted},
		"the outer wish counts":    {ack.Outcome{Err: sqstream.RetryAfter(0, permanent), CanDeadLetter: true}, retry(0), retry(0)},
		"all permanent":            {ack.Outcome{Err: errors.Join(permanent, sqstream.ErrPermanent), CanDeadLetter: true}, deadLetter, deadLetter},
		"some permanent":           {ack.Outcome{Err: errors.Join(permanent, soon), CanDeadLetter: true}, retry(time.Second), retry(time.Second)},
		"marked with %w":           {ack.Outcome{Err: fmt.Errorf("%w: %w", sqstream.ErrPermanent, io.EOF), CanDeadLetter: true}, deadLetter, deadLetter},
		"the mark, joined":         {ack.Outcome{Err: errors.Join(sqstream.ErrPermanent, soon), CanDeadLetter: true}, retry(time.Second), retry(time.Second)},
		"two failures with %w":     {ack.Outcome{Err: fmt.Errorf("%w, and %w", permanent, soon), CanDeadLetter: true}, retry(time.Second), retry(time.Second)},
		"the backoff is longest":   {ack.Outcome{Err: errors.Join(soon, io.EOF)}, retry(backoff), retry(backoff)},
		"nested joins":             {ack.Outcome{Err: errors.Join(io.EOF, errors.Join(soon, late))}, retry(time.Hour), retry(time.Hour)},
	} {
		c.outcome.Backoff = backoff
		for mode, want := range map[ack.Mode]ack.Decision{ack.OnSuccess: c.onSuccess, ack.Explicit: c.onSuccess, ack.Always: c.always} {
			if got := mode.Decide(c.outcome); got != want {
				t.Errorf("%s, mode %d: got %v, want %v", name, mode, got, want)
			}
		}
	}
}

func TestBackoffDoublesWithJitterUpToItsCap(t *testing.T) {
	seen := map[time.Duration]bool{}
	for range 200 {
		for count, least := range map[int]time.Duration{0: 30 * time.Second, 1: 30 * time.Second, 2: time.Minute, 5: 8 * time.Minute} {
			if got := ack.Backoff(30*time.Second, count); got < least || got > least+least/5 {
				t.Fatalf("receive %d: %v", count, got)
			}
		}
		seen[ack.Backoff(time.Minute, 1)] = true
	}
	if len(seen) < 2 {
		t.Error("no jitter")
	}
	if short, long := ack.Backoff(time.Second, 1000), ack.Backoff(time.Hour, 3); short != 15*time.Minute || long != time.Hour {
		t.Errorf("caps are %v and %v", short, long)
	}
}
