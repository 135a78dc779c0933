package sqstest

import (
	"encoding/binary"
	"encoding/hex"
	"sync/atomic"
)

// randomStream is SplitMix64, whose state is a counter and so needs no lock.
type randomStream struct{ state atomic.Uint64 }

func (r *randomStream) next() uint64 {
	x := r.state.Add(0x9e3779b97f4a7c15)
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// fraction returns a number in [0, 1).
func (r *randomStream) fraction() float64 { return float64(r.next()>>11) / (1 << 53) }

// uuid returns a version 4 UUID.
func (r *randomStream) uuid() string {
	var raw [16]byte
	binary.BigEndian.PutUint64(raw[:8], r.next())
	binary.BigEndian.PutUint64(raw[8:], r.next())
	raw[6] = raw[6]&0x0f | 0x40
	raw[8] = raw[8]&0x3f | 0x80

	text := make([]byte, 0, 36)
	for _, part := range [...][]byte{raw[:4], raw[4:6], raw[6:8], raw[8:10]} {
		text = append(hex.AppendEncode(text, part), '-')
	}
	return string(hex.AppendEncode(text, raw[10:]))
}
