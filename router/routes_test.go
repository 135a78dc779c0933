package router_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/sqstream/sqstream/router"
)

func TestRandomChangesLeaveExactlyTheMatchingRoutes(t *testing.T) {
	type route struct {
		key     router.Key
		remove  func()
		removed bool
	}
	rng, r := rand.New(rand.NewPCG(1, 2)), router.New()
	randomKey := func() router.Key {
		names := []string{"", "a", "b"}
		return router.Key{Type: names[rng.IntN(3)], SubType: names[rng.IntN(3)]}
	}
	var routes []*route
	for step := range 1000 {
		if len(routes) == 0 || rng.IntN(4) == 0 {
			key, id := randomKey(), strconv.Itoa(len(routes))
			routes = append(routes, &route{key: key, remove: handle(r, key, func(context.Context, message) error { return errors.New(id) })})
		} else {
			victim := routes[rng.IntN(len(routes))] // often one that is removed already
			victim.remove()
			victim.removed = true
		}

		key := randomKey()
		var got, want []string
		for id, route := range routes {
			if !route.removed && (route.key == key || route.key == router.Key{Type: key.Type}) {
				want = append(want, strconv.Itoa(id))
			}
		}
		if err := dispatch(r, fmt.Sprintf(`{"type":%q,"subType":%q}`, key.Type, key.SubType)); !errors.Is(err, router.ErrNoRoute) {
			got = strings.Split(fmt.Sprint(err), "\n")
		}
		slices.Sort(got)
		if slices.Sort(want); !slices.Equal(got, want) {
			t.Fatalf("step %d: %v ran routes %v, want %v", step, key, got, want)
		}
	}
}

func TestHandlersMayChangeRoutesDuringDispatches(t *testing.T) {
	r := router.New()
	var runs atomic.Int32
	handle(r, orders, func(context.Context, message) error {
		runs.Add(1)
		handle(r, orders, succeed)()
		return nil
	})
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			for range 200 {
				if err := dispatch(r, created); err != nil {
					t.Error(err)
				}
			}
		})
	}
	if wg.Wait(); runs.Load() != 800 {
		t.Errorf("the lasting route ran %d times, want 800", runs.Load())
	}
}

func TestFallbackRunsOnlyWithoutARoute(t *testing.T) {
	r := router.New(router.WithFallback(func(context.Context, message) error { return errBad }))
	var remove func()
	remove = handle(r, orders, func(context.Context, message) error { remove(); return nil })
	for _, want := range []error{nil, errBad} {
		if err := dispatch(r, created); !errors.Is(err, want) {
			t.Errorf("error = %v, want %v", err, want)
		}
	}
}

func TestNilHandlerPanicsAtTheCall(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("no panic")
		}
	}()
	handle(router.New(), orders, nil)
}
