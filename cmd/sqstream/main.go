// Command sqstream sends to, inspects, drains and redrives Amazon SQS queues, and
// serves an in-memory SQS for local work. See docs/cli.md, or run sqstream help.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	// A closed pipe must come back as an error, so that held messages are released.
	signal.Ignore(syscall.SIGPIPE)
	stopping := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // As it is under nohup.
		stopping = append(stopping, syscall.SIGHUP)
	}
	ctx, restore := signal.NotifyContext(context.Background(), stopping...)
	context.AfterFunc(ctx, restore) // A second signal kills.

	a := &app{stdin: os.Stdin, stdout: os.Stdout, console: &console{w: os.Stderr}, connect: connect}
	os.Exit(a.run(ctx, os.Args[1:]))
}
