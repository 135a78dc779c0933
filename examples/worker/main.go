// Worker is a queue consumer as a service: it logs JSON, answers a liveness probe
// at /livez, dead-letters what can never succeed, and drains on SIGTERM or Ctrl-C.
//
//	go run ./examples/worker                           # an in-memory SQS with a few orders
//	go run ./examples/worker -queue URL -probe :8080   # the standard AWS configuration
//
// It deletes the orders that it handles. Give the queue a redrive policy: its
// target is where dead letters go.
package main

import (
	"context"
	"errors"
	"flag"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/highlevel"
)

func main() {
	queueURL := flag.String("queue", "", "`URL` of an SQS queue (default: an in-memory one)")
	probeAddr := flag.String("probe", "127.0.0.1:8080", "`address` of the liveness probe")
	workers := flag.Int("workers", 32, "orders handled at once")
	flag.Parse()

	// The client reports failed messages and passing faults here too.
	slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stdout, nil)))

	ctx, restoreSignals := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	context.AfterFunc(ctx, restoreSignals) // A second signal ends the process at once.

	if err := run(ctx, *queueURL, *probeAddr, *workers); err != nil {
		slog.Error("failed", "error", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, queueURL, probeAddr string, workers int) error {
	api, queueURL, err := connect(ctx, queueURL)
	if err != nil {
		return err
	}
	orders, err := highlevel.New(api, queueURL, sqstream.JSON[Order](),
		highlevel.WithHandlerTimeout(time.Minute),
		highlevel.WithShutdownTimeout(20*time.Second), // Less than the platform waits before SIGKILL.
	)
	if err != nil {
		return err
	}

	// The probe outlives ctx, so that a draining worker is not taken for dead.
	probe, err := serveProbe(probeAddr, orders.Stats)
	if err != nil {
		return err
	}
	defer probe.Close()
	slog.Info("started", "queue", queueURL, "probe", "http://"+probe.Addr+probePath)

	// This suits standard and FIFO queues alike. After a signal it lets running
	// handlers finish, gives the other messages back, and returns nil.
	err = orders.ConsumeGroups(ctx, workers, ship)
	err = errors.Join(err, orders.Close(context.Background()))

	stats := orders.Stats()
	slog.Info("stopped", "shipped", stats.Deleted-stats.Moved, "dead_lettered", stats.Moved, "released", stats.Released)
	return err
}
