package main

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/sqstream/sqstream"
)

// Order is what the queue carries, as JSON.
type Order struct {
	ID      int    `json:"id"`
	Address string `json:"address"`
}

// ship may see an order twice, as any SQS handler may.
func ship(ctx context.Context, m *sqstream.Message[Order]) error {
	if m.Body.Address == "" {
		// No retry can mend this, so it goes straight to the dead-letter queue.
		return sqstream.Permanent(errors.New("the order has no address"))
	}
	select {
	case <-time.After(100 * time.Millisecond): // Stands for a call to the carrier.
	case <-ctx.Done():
		return context.Cause(ctx) // Any other error brings the order back later.
	}
	slog.InfoContext(ctx, "shipped", "order", m.Body.ID)
	return nil
}
