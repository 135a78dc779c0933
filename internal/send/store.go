package send

import (
	"context"
	"errors"
	"fmt"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/internal/catch"
)

// maxStores is how many bodies a sequence stores at once: as many as the SDK keeps
// idle connections to a host.
const maxStores = 10

// store runs e.Store, if there is one. Its caller and the client can both end it.
func (s *Sender) store(e *Entry) {
	store := e.Store
	if e.Store = nil; store == nil || e.Err != nil {
		return
	}
	ctx, cancel := context.WithCancel(e.ctx)
	defer cancel()
	defer context.AfterFunc(s.ctx, cancel)()
	e.Err = catch.Panic(func() error { return store(ctx) })
	if e.Err != nil && s.ctx.Err() != nil {
		e.Err = fmt.Errorf("%w: %w", sqstream.ErrClosed, e.Err)
	}
}

// startStore waits until e's body may be stored, and returns the function that does so.
func (q *Sequence) startStore(e *Entry) (run func()) {
	if e.Store == nil {
		return func() {}
	}
	// A slot comes free when either context ends, since that ends the stores.
	q.stores <- struct{}{}
	q.mu.Lock()
	if e.Err == nil {
		e.Err = q.storesHalted
	}
	q.mu.Unlock()
	return func() {
		q.sender.store(e)
		q.mu.Lock()
		if q.finite && errors.Is(e.Err, ErrGaveUp) {
			q.storesHalted = e.Err
		}
		q.mu.Unlock()
		<-q.stores
	}
}
