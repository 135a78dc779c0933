package router

import "sync"

// table holds the routes. Adding or removing one takes constant time, and a
// look-up takes time only for the routes that it finds.
type table struct {
	mu    sync.RWMutex
	byKey map[Key][]*route
}

type route struct {
	handler handler
	index   int // its place among its key's routes
}

func (t *table) add(key Key, h handler) (remove func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byKey == nil {
		t.byKey = make(map[Key][]*route)
	}
	r := &route{h, len(t.byKey[key])}
	t.byKey[key] = append(t.byKey[key], r)
	return sync.OnceFunc(func() { t.remove(key, r) })
}

// remove fills r's place with the last route of its key.
func (t *table) remove(key Key, r *route) {
	t.mu.Lock()
	defer t.mu.Unlock()
	routes := t.byKey[key]
	last := len(routes) - 1
	if last == 0 {
		delete(t.byKey, key)
		return
	}
	routes[last].index = r.index
	routes[r.index] = routes[last]
	routes[last] = nil
	t.byKey[key] = routes[:last]
}

// match returns the handlers for a message's key, in a slice of their own.
func (t *table) match(key Key) (handlers []handler) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	for _, r := range t.byKey[key] {
		handlers = append(handlers, r.handler)
	}
	if key.SubType != "" {
		for _, r := range t.byKey[Key{Type: key.Type}] {
			handlers = append(handlers, r.handler)
		}
	}
	return handlers
}
