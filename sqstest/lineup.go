package sqstest

import (
	"container/heap"
	"iter"
)

// A lineup is a priority queue for keys that mostly arrive in order. Those
// join a linked list, so a backlog of any length costs O(1) per operation;
// only the stragglers pay for a heap. The zero value is empty.
type lineup[T any] struct {
	head, tail *place[T]
	stragglers placeHeap[T]
	size       int
}

// A place is a value's membership of at most one lineup. It is embedded in the
// value, so joining allocates nothing and leaving needs no search.
type place[T any] struct {
	value      *T
	key        int64
	line       *lineup[T] // nil when in none
	prev, next *place[T]
	index      int // among the stragglers, or -1 when in the list
}

func (l *lineup[T]) add(p *place[T], value *T, key int64) {
	*p = place[T]{value: value, key: key, line: l, index: -1}
	l.size++
	switch {
	case l.tail == nil:
		l.head, l.tail = p, p
	case key >= l.tail.key:
		p.prev, l.tail.next = l.tail, p
		l.tail = p
	default:
		heap.Push(&l.stragglers, p)
	}
}

// first returns the value with the lowest key, or nil.
func (l *lineup[T]) first() *T {
	switch {
	case len(l.stragglers) > 0 && (l.head == nil || l.stragglers[0].key < l.head.key):
		return l.stragglers[0].value
	case l.head != nil:
		return l.head.value
	}
	return nil
}

// all yields every value, in no promised order.
func (l *lineup[T]) all() iter.Seq[*T] {
	return func(yield func(*T) bool) {
		for p := l.head; p != nil; p = p.next {
			if !yield(p.value) {
				return
			}
		}
		for _, p := range l.stragglers {
			if !yield(p.value) {
				return
			}
		}
	}
}

// following returns the next value, or nil. It holds only for a lineup whose
// keys all arrived in order.
func (p *place[T]) following() *T {
	if p.next == nil {
		return nil
	}
	return p.next.value
}

// leave takes p out of its lineup, if it is in one.
func (p *place[T]) leave() {
	l := p.line
	if l == nil {
		return
	}
	l.size--
	if p.index >= 0 {
		heap.Remove(&l.stragglers, p.index)
	} else {
		if p.prev != nil {
			p.prev.next = p.next
		} else {
			l.head = p.next
		}
		if p.next != nil {
			p.next.prev = p.prev
		} else {
			l.tail = p.prev
		}
	}
	*p = place[T]{}
}

type placeHeap[T any] []*place[T]

func (h *placeHeap[T]) Len() int           { return len(*h) }
func (h *placeHeap[T]) Less(i, j int) bool { return (*h)[i].key < (*h)[j].key }

func (h *placeHeap[T]) Swap(i, j int) {
	s := *h
	s[i], s[j] = s[j], s[i]
	s[i].index, s[j].index = i, j
}

func (h *placeHeap[T]) Push(x any) {
	p := x.(*place[T])
	p.index = len(*h)
	*h = append(*h, p)
}

func (h *placeHeap[T]) Pop() any {
	s, last := *h, len(*h)-1
	p := s[last]
	s[last] = nil
	*h = s[:last]
	return p
}
