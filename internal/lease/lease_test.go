package lease

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sqstream/sqstream"
)

type holder struct {
	Holder
	lost error
}

func (h *holder) Wanted() bool   { return false }
func (h *holder) Lost(err error) { h.lost = err }

// Whoever finds a lease invalid counts on its holder hearing that it is lost.
func TestRenewalConfirmedPastTheDeadlineDoesNotReviveTheLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, start := &holder{}, time.Now()
		l := NewKeeper(t.Context(), nil, 0, nil).Hold(h, "handle", 1, Grant{Requested: start, Received: start, Length: time.Minute})
		l.timer.Stop() // As if the process had been paused, and the reply were seen first.
		time.Sleep(time.Minute)
		request{lease: l, visibility: time.Minute}.succeeded(start.Add(30 * time.Second))
		if l.Valid(time.Now()) || !errors.Is(h.lost, sqstream.ErrLeaseLost) {
			t.Errorf("valid: %v, lost: %v", l.Valid(time.Now()), h.lost)
		}
	})
}
