package compress

import "sync"

// pool keeps encoders or decoders, which are costly to make, until the garbage
// collector takes them. It never waits, so synctest bubbles can share it.
type pool[T any] struct {
	create func() (*T, error)
	idle   sync.Pool
}

// with lends f a value.
func (p *pool[T]) with(f func(*T) ([]byte, error)) (_ []byte, err error) {
	v, ok := p.idle.Get().(*T)
	if !ok {
		if v, err = p.create(); err != nil {
			return nil, err
		}
	}
	defer p.idle.Put(v)
	return f(v)
}
