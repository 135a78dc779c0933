package send

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/internal/fault"
)

// RetryFor bounds how long a request is retried through passing faults.
const RetryFor = 30 * time.Second

// ErrGaveUp marks a failure that outlasted RetryFor.
var ErrGaveUp = fmt.Errorf("still failing after %v", RetryFor)

// TimeFor returns the time that a request gets while so many bytes share its link. The
// rate that it allows for is low, as it only has to tell a stalled transfer from a slow one.
func TimeFor(bytes int64) time.Duration {
	const slowestRate = 256 << 10 // bytes a second
	return fault.RequestTimeout + time.Duration(bytes/slowestRate)*time.Second
}

// run sends a batch until each entry has a result. Retrying in place keeps the
// batch's FIFO groups busy, so that nothing overtakes it.
func (s *Sender) run(entries []*Entry) {
	var bytes int64
	for _, e := range entries {
		bytes += int64(e.size)
	}
	s.sending.Add(bytes)
	defer s.sending.Add(-bytes)

	giveUp := time.Now().Add(RetryFor)
	for failures := 1; ; failures++ {
		// The first attempt is soon given up on. The others allow for a slow link.
		timeout := fault.RequestTimeout
		if failures > 1 {
			timeout = TimeFor(s.sending.Load())
		}
		var err error
		if entries, err = s.attempt(entries, timeout); len(entries) == 0 {
			return
		}
		pause := fault.Backoff(failures)
		if time.Now().Add(pause).After(giveUp) {
			err = fmt.Errorf("%w (%w)", err, ErrGaveUp)
		} else if s.report(err); fault.Sleep(s.ctx, pause) {
			continue
		} else {
			err = fmt.Errorf("%w: %w", sqstream.ErrClosed, err)
		}
		for _, e := range entries {
			e.fail(err)
		}
		return
	}
}

// attempt makes one request. It finishes the entries that it can, and returns the
// others with the passing fault that they met.
func (s *Sender) attempt(entries []*Entry, timeout time.Duration) (retry []*Entry, _ error) {
	entries = slices.DeleteFunc(entries, func(e *Entry) bool {
		err := e.withdrawn()
		if err != nil {
			e.fail(err)
		}
		return err != nil
	})
	if len(entries) == 0 {
		return nil, nil
	}
	lackedID := s.addDedupIDs(entries)
	results, err := s.request(entries, timeout)
	if err != nil {
		switch refused := fault.Classify(err) == fault.Refused; {
		case refused && lackedID && aboutDedupID(err):
			s.needsDedupID.Store(true)
			return s.attempt(entries, timeout)
		case refused && len(entries) > 1:
			// One entry can make SQS refuse the whole call, so each goes alone.
			for _, e := range entries {
				s.run([]*Entry{e})
			}
			return nil, nil
		}
		results = slices.Repeat([]sqstream.Sent{{Err: err}}, len(entries))
	}

	for i, e := range entries {
		cause := results[i].Err
		if cause == nil {
			e.finish(results[i])
			continue
		}
		kind, explained := fault.Classify(cause), fault.Explain(cause, "SendMessage", s.queue.URL)
		if kind == fault.Refused && lackedID && aboutDedupID(cause) {
			s.needsDedupID.Store(true)
			kind = fault.Passing
		}
		if kind == fault.Refused {
			explained = Invalid(explained)
		}
		switch {
		case overtaken(e, entries[i+1:], results[i+1:]):
			e.fail(fmt.Errorf("%w: it failed while a later message got through: %w", sqstream.ErrOutOfOrder, explained))
		case kind == fault.Passing:
			retry, err = append(retry, e), explained
		default:
			e.fail(explained)
		}
	}
	return retry, err
}

func (s *Sender) request(entries []*Entry, timeout time.Duration) ([]sqstream.Sent, error) {
	msgs := make([]sqstream.Outgoing[string], len(entries))
	for i, e := range entries {
		msgs[i] = e.Outgoing
	}
	// The context is the client's: no one caller may cancel a shared request.
	ctx, cancel := context.WithTimeout(s.ctx, timeout)
	defer cancel()
	return s.queue.API.SendMessageBatch(ctx, s.queue.URL, msgs)
}

// addDedupIDs gives ids to the entries that need one, which then stay the same
// through retries. It reports whether some go without on the mere guess that the
// queue deduplicates by content.
func (s *Sender) addDedupIDs(entries []*Entry) (lacked bool) {
	if !s.queue.FIFO || !slices.ContainsFunc(entries, func(e *Entry) bool { return e.DedupID == "" }) {
		return false
	}
	if settings := s.queue.AwaitSettings(s.ctx); !s.needsDedupID.Load() && (!settings.Known || settings.ContentDedup) {
		return true
	}
	for _, e := range entries {
		if e.DedupID == "" {
			e.DedupID = rand.Text()
		}
	}
	return false
}

// aboutDedupID goes by the text, since the code is the one for any bad parameter.
func aboutDedupID(err error) bool { return strings.Contains(strings.ToLower(err.Error()), "dedup") }

// overtaken reports whether a message that was to follow e has been accepted.
// Separate calls that share a batch were concurrent, and have no order to keep.
func overtaken(e *Entry, later []*Entry, results []sqstream.Sent) bool {
	for i, other := range later {
		if e.sequence.ordered() && other.sequence == e.sequence && other.GroupID == e.GroupID && results[i].Err == nil {
			return true
		}
	}
	return false
}

// withdrawn says why e is no longer to be sent, if so.
func (e *Entry) withdrawn() error {
	if err := e.ctx.Err(); err != nil || e.sequence == nil {
		return err
	}
	return e.sequence.blocks(e)
}

// hopeless reports whether the next message would fail as this one did.
func hopeless(err error) bool {
	return errors.Is(err, ErrGaveUp) || errors.Is(err, sqstream.ErrClosed) || fault.Classify(err) == fault.Fatal && !errors.Is(err, sqstream.ErrInvalidMessage)
}
