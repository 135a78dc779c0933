package s3offload

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/internal/body"
	"github.com/sqstream/sqstream/internal/hook"
	"github.com/sqstream/sqstream/internal/send"
)

var errLooksLikePointer = errors.New("its body looks like an S3 pointer, which a reader would follow: to forward a pointer, send its attributes along")

// offload replaces a large body with a pointer. It does not ask for the result: even
// a refusal may follow an attempt that got through unanswered, so the object stays.
func (o *offloader) offload(ctx context.Context, m *hook.Send) (func(sqstream.Sent), error) {
	if body.IsPointer(m.Body) {
		_, sized := m.Attributes[sizeAttribute]
		if _, legacySized := m.Attributes[legacySizeAttribute]; sized || legacySized {
			return nil, nil // A received message, forwarded raw.
		}
		return nil, send.Invalid(errLooksLikePointer)
	}
	// Forwarded beside another body, they would make an extended client take that
	// for a pointer.
	delete(m.Attributes, sizeAttribute)
	delete(m.Attributes, legacySizeAttribute)

	if size := send.Size(m.Body, m.Attributes); size <= o.threshold && m.Fits(ctx, size) {
		return nil, nil
	}
	text, p := m.Body, pointer{o.bucket, o.keyPrefix + rand.Text()}
	if err := o.point(ctx, m, p); err != nil {
		return nil, send.Invalid(err)
	}
	if m.Queue.FIFO && m.DedupID == "" && m.Queue.AwaitSettings(ctx).ContentDedup {
		// SQS would hash the pointer, which differs each time. This is the id that it
		// would have derived from the body.
		hash := sha256.New()
		_, _ = io.WriteString(hash, text)
		m.DedupID = hex.EncodeToString(hash.Sum(nil))
	}
	m.Store = func(ctx context.Context) error { return o.put(ctx, p, text) }
	return nil, nil
}

// point makes m point to p, or says why it could not be sent, before anything is stored.
func (o *offloader) point(ctx context.Context, m *hook.Send, p pointer) error {
	if int64(len(m.Body)) > o.maxSize {
		return o.tooLarge()
	}
	if err := send.Validate(m.Outgoing, m.Queue.FIFO); err != nil {
		return err
	}
	if m.Attributes == nil {
		m.Attributes = make(map[string]sqstream.Attribute, 1)
	}
	m.Attributes[o.sizeName] = sqstream.Attribute{Type: "Number", Value: strconv.Itoa(len(m.Body))}
	m.Body = p.encode(o.class)

	err := o.overflow(ctx, m)
	for _, name := range slices.Backward(m.Spare) {
		if err != nil {
			delete(m.Attributes, name)
			err = o.overflow(ctx, m)
		}
	}
	return err
}

// overflow says which of SQS's limits a message with a pointer is over, if any.
func (o *offloader) overflow(ctx context.Context, m *hook.Send) error {
	if len(m.Attributes) > send.MaxAttributes {
		return fmt.Errorf("it has %d attributes, and a body that goes through S3 needs one of SQS's %d for %s: leave one out", len(m.Attributes)-1, send.MaxAttributes, o.sizeName)
	}
	if size := send.Size(m.Body, m.Attributes); !m.Fits(ctx, size) {
		return fmt.Errorf("with its body in S3 it is still %d bytes, over the queue's limit: move data from the attributes to the body", size)
	}
	return nil
}
