package sqstest

import (
	"encoding/binary"
	"encoding/hex"
	"strings"
)

// A handle names one delivery. Its text holds all of it, so the server keeps
// nothing for the handles of deleted messages.
type handle struct {
	queue   uint32
	seq     int64
	receipt uint32
}

const (
	handlePrefix = "AQEB"
	handleBytes  = 16
)

// handlePadding brings a handle to 400 bytes, about the length of a real one,
// with the punctuation that real ones have.
var handlePadding = strings.Repeat("sqstest+receipt/handle", 17)[:362] + "=="

func (h handle) appendText(dst []byte) []byte {
	var raw [handleBytes]byte
	binary.BigEndian.PutUint32(raw[0:], h.queue)
	binary.BigEndian.PutUint64(raw[4:], uint64(h.seq))
	binary.BigEndian.PutUint32(raw[12:], h.receipt)
	dst = append(dst, handlePrefix...)
	dst = hex.AppendEncode(dst, raw[:])
	return append(dst, handlePadding...)
}

func parseHandle(text string) (h handle, ok bool) {
	text, hasPrefix := strings.CutPrefix(text, handlePrefix)
	text, hasPadding := strings.CutSuffix(text, handlePadding)
	if !hasPrefix || !hasPadding || len(text) != 2*handleBytes {
		return h, false
	}
	var raw [handleBytes]byte
	if _, err := hex.Decode(raw[:], []byte(text)); err != nil {
		return h, false
	}
	return handle{
		queue:   binary.BigEndian.Uint32(raw[0:]),
		seq:     int64(binary.BigEndian.Uint64(raw[4:])),
		receipt: binary.BigEndian.Uint32(raw[12:]),
	}, true
}

// resolve returns the message that a receipt handle names, or nil if it has
// left the queue. It returns a message beside errHandleExpired too.
func (q *queue) resolve(text string) (*message, *Error) {
	if text == "" {
		return nil, missingParameter("ReceiptHandle")
	}
	h, ok := parseHandle(text)
	if !ok || h.queue != q.id {
		return nil, errHandleInvalid
	}
	m := q.handled[h.seq]
	if m != nil && q.fifo && (m.state != inFlight || m.receipt != h.receipt) {
		return m, errHandleExpired
	}
	return m, nil
}
