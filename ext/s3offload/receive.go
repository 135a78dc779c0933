package s3offload

import (
	"context"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/internal/body"
	"github.com/sqstream/sqstream/internal/hook"
)

// resolve returns the body that text points to, or text if it is no pointer. The size
// attribute decides nothing: forwarders both drop it and pass it on with other bodies.
func (o *offloader) resolve(ctx context.Context, _ *sqstream.Metadata, text string) (string, error) {
	if !body.IsPointer(text) {
		return text, nil
	}
	p, err := o.locate(text)
	if err != nil {
		return "", err
	}
	return o.get(ctx, p)
}

// remove removes the object of a message that is gone for good.
func (o *offloader) remove(ctx context.Context, meta *sqstream.Metadata, reason hook.Reason) error {
	if reason != hook.Consumed || !body.IsPointer(meta.RawBody) {
		return nil
	}
	p, err := o.locate(meta.RawBody)
	if err != nil {
		return err
	}
	return o.delete(ctx, p)
}
