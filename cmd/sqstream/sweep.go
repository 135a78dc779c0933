package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/highlevel"
	"github.com/sqstream/sqstream/lowlevel"
)

const (
	// pollWait is the shortest that there is. A poll is always waited out, because an
	// abandoned one would hide the messages that are released after it.
	pollWait = time.Second
	// maxReaders matches the most polls that the library's own consumers open.
	maxReaders = 256
	// patience is how many passes in a row may find nothing while SQS still counts
	// visible messages. The count lags, and includes FIFO groups that others block.
	patience = 3
)

// outcome is what became of one batch.
type outcome struct {
	// taken is the messages that count toward the limit.
	taken int
	// useful is false if the batch had only messages that the sweep is not about.
	useful bool
}

// sweep goes through a queue in batches, until it is empty or the limit is reached.
//
// Each reader takes a batch, handles it, and only then reads again. So the last
// reader's empty poll is never due to deletes that are still pending, and SQS itself
// keeps the batches of a FIFO group in sequence.
type sweep struct {
	queue   *queue
	console *console
	// handle runs concurrently. What it leaves unsettled is released at the end.
	handle func(context.Context, *client, []*message) (outcome, error)
	// readers is the most batches that are handled at once.
	readers int

	mu      sync.Mutex
	limit   int // what remains of it, less what reads under way may bring
	running int
	useful  bool  // whether this pass has had a useful batch
	readErr error // of this pass
	err     error // the first from handle, which ends the sweep
}

// run returns once no poll is open and no message is held.
func (s *sweep) run(ctx context.Context) error {
	return withClient(s.queue, s.console, verbatim, func(c *client) error { return s.repeat(ctx, c) }, highlevel.WithWaitTime(pollWait))
}

// repeat makes passes until SQS agrees that nothing is left: a poll can be falsely
// empty, or fail for a moment.
func (s *sweep) repeat(ctx context.Context, c *client) error {
	for fruitless := 0; ; {
		began := time.Now()
		s.useful, s.readErr, s.running = false, nil, 1
		var readers sync.WaitGroup
		s.read(ctx, c, &readers)
		readers.Wait()

		switch {
		case s.err != nil, s.limit == 0:
			return s.err
		case ctx.Err() != nil:
			return errInterrupted
		case s.readErr == nil:
			if now, err := s.queue.status(ctx); err == nil && now.Visible == 0 {
				return nil
			}
		}
		if s.useful {
			fruitless = 0
		} else if fruitless++; fruitless == patience {
			return s.readErr
		}
		sleep(ctx, pollWait-time.Since(began))
	}
}

// read is one reader. Each full batch adds another, and an empty one ends this one.
func (s *sweep) read(ctx context.Context, c *client, readers *sync.WaitGroup) {
	for more := true; more; {
		asked := s.reserve(ctx)
		if asked == 0 {
			break
		}
		msgs, readErr := c.Read(context.WithoutCancel(ctx), asked)
		full := len(msgs) == lowlevel.MaxBatch
		if full && s.addReader() {
			readers.Go(func() { s.read(ctx, c, readers) })
		}
		var o outcome
		var err error
		if len(msgs) > 0 && ctx.Err() == nil {
			o, err = s.handle(ctx, c, msgs)
		}
		more = o.useful || full || len(msgs) == asked && s.hasBacklog(ctx)

		s.mu.Lock()
		s.limit += asked - o.taken
		s.useful, s.readErr, s.err = s.useful || o.useful, cmp.Or(s.readErr, readErr), cmp.Or(s.err, err)
		s.mu.Unlock()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running--
}

// hasBacklog reports whether a full batch is waiting. A read that the limit has made
// small cannot tell: a trickle of new messages would fill it for ever.
func (s *sweep) hasBacklog(ctx context.Context) bool {
	now, err := s.queue.status(ctx)
	return err == nil && now.Visible >= lowlevel.MaxBatch
}

// reserve returns how many messages to ask for, or 0 if the reader is to end.
func (s *sweep) reserve(ctx context.Context) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err != nil || ctx.Err() != nil {
		return 0
	}
	n := min(s.limit, lowlevel.MaxBatch)
	s.limit -= n
	return n
}

func (s *sweep) addReader() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running == s.readers {
		return false
	}
	s.running++
	return true
}

// deleteCopied deletes messages that are safe elsewhere, even after Ctrl-C.
func deleteCopied(ctx context.Context, c *client, msgs []*message) error {
	err := c.BatchAck(context.WithoutCancel(ctx), msgs...)
	if first, ok := errors.AsType[*sqstream.MessageError](err); ok {
		return fmt.Errorf("some messages were copied but not deleted, so they now exist twice: %w", first)
	}
	return err
}

// sleep pauses for d, and reports whether ctx lasted that long.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(max(d, time.Nanosecond)):
		return true
	case <-ctx.Done():
		return false
	}
}
