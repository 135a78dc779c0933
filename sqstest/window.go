package sqstest

import "time"

// A window is a map that forgets each entry span after it was put.
type window[K comparable, V any] struct {
	span    time.Duration
	entries map[K]*windowEntry[K, V]
	byAge   lineup[windowEntry[K, V]]
}

type windowEntry[K comparable, V any] struct {
	key   K
	value V
	age   place[windowEntry[K, V]]
}

func (w *window[K, V]) get(key K, now instant) (value V, ok bool) {
	w.expire(now)
	if e := w.entries[key]; e != nil {
		return e.value, true
	}
	return value, false
}

func (w *window[K, V]) put(key K, value V, now instant) {
	w.expire(now)
	if w.entries == nil {
		w.entries = map[K]*windowEntry[K, V]{}
	}
	if old := w.entries[key]; old != nil {
		old.age.leave()
	}
	e := &windowEntry[K, V]{key: key, value: value}
	w.entries[key] = e
	w.byAge.add(&e.age, e, int64(now+w.span))
}

func (w *window[K, V]) expire(now instant) {
	for e := w.byAge.first(); e != nil && instant(e.age.key) <= now; e = w.byAge.first() {
		e.age.leave()
		delete(w.entries, e.key)
	}
}
