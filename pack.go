package sqstream

import "github.com/sqstream/sqstream/internal/body"

// BillingUnit is the payload, in bytes, that SQS bills as one request. It counts
// bodies and attributes.
const BillingUnit = 64 << 10

// PackJSON cuts records into messages for a client whose codec is JSON[[]T], with
// each body as full as it can be within limit bytes. Pass [BillingUnit], less the
// size of any attributes that you will add. Split in package stream unpacks them.
//
// No record is dropped, and their order is kept. One that exceeds the limit by
// itself gets a message of its own. So does one that cannot be encoded: sending
// that message fails with [ErrInvalidMessage] and the reason.
//
// Each record is encoded once, to measure it. The bodies share records' memory.
func PackJSON[T any](records []T, limit int) []Outgoing[[]T] {
	var msgs []Outgoing[[]T]
	start, room := 0, 0
	for i := range records {
		// Measured in a slice, since only there does a pointer's MarshalJSON apply.
		alone, err := body.EncodeJSON(records[i : i+1])
		// Joining a body, a record trades its two brackets for a comma.
		if added := len(alone) - 1; err == nil && added <= room {
			room -= added
		} else {
			msgs = append(msgs, Outgoing[[]T]{})
			start, room = i, 0
			if err == nil && len(alone) < limit {
				room = limit - len(alone)
			}
		}
		msgs[len(msgs)-1].Body = records[start : i+1 : i+1]
	}
	return msgs
}
