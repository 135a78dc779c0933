package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"
)

const (
	// writePatience is how long a write may still block after Ctrl-C.
	writePatience = time.Second
	// syncLinger lets commits gather: a fast disk would otherwise sync for nearly each.
	syncLinger = 10 * time.Millisecond
)

// output takes whole lines. It is safe for concurrent use, and after one failure
// it refuses everything, so that no line follows a gap.
type output interface {
	// commit returns nil once lines are as safe as the destination can make them.
	commit(ctx context.Context, lines []byte) error
}

// newOutput treats a standard output that was redirected to a file as a file.
func newOutput(w io.Writer) output {
	if f, ok := w.(file); ok {
		if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
			return &fileOutput{file: f, syncing: make(chan struct{}, 1)}
		}
	}
	return &pipeOutput{w: w}
}

// wasClosed reports whether w is a standard stream that was closed when the tool began.
// Go's runtime puts /dev/null there, which unlike a shell it opens for reading too.
func wasClosed(w io.Writer) bool {
	f, ok := w.(*os.File)
	if !ok {
		return false
	}
	info, _ := f.Stat() // Without it, no file is the same.
	null, _ := os.Stat(os.DevNull)
	if !os.SameFile(info, null) {
		return false
	}
	_, err := f.Read(make([]byte, 1))
	return err == io.EOF
}

// createFile creates a file that only its owner can read, and never replaces one.
func createFile(name string) (*os.File, error) {
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("%s exists, and is never overwritten: choose another name", name)
	}
	if err != nil {
		return nil, err
	}
	// The name must outlast a crash too. Not every system can sync a directory.
	if dir, err := os.Open(filepath.Dir(name)); err == nil {
		_ = dir.Sync()
		_ = dir.Close()
	}
	return f, nil
}

// file is the part of *os.File that a fileOutput uses.
type file interface {
	io.WriteSeeker
	Stat() (fs.FileInfo, error)
	Sync() error
	Truncate(size int64) error
}

// fileOutput syncs what it writes. One sync serves every commit that was waiting.
type fileOutput struct {
	file file

	mu      sync.Mutex
	written int64 // commits
	err     error

	syncing chan struct{} // full during a sync; it guards the fields below
	synced  int64
	shared  bool // whether the last sync served several commits
	// syncErr is kept, since a later sync can succeed without the data that was lost.
	syncErr error
}

func (o *fileOutput) commit(_ context.Context, lines []byte) error {
	mine, err := o.write(lines)
	if err != nil {
		return err
	}
	o.syncing <- struct{}{}
	defer func() { <-o.syncing }()
	if o.synced >= mine {
		return nil
	}
	if o.syncErr == nil {
		o.syncErr = o.sync()
	}
	return o.syncErr
}

// sync does not linger for a lone writer, such as the reader of a single FIFO group.
func (o *fileOutput) sync() error {
	if o.shared {
		time.Sleep(syncLinger)
	}
	o.mu.Lock()
	written := o.written
	o.mu.Unlock()
	if err := o.file.Sync(); err != nil {
		return err
	}
	o.shared, o.synced = written-o.synced > 1, written
	return nil
}

// write returns the number of its commit.
func (o *fileOutput) write(lines []byte) (int64, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.err != nil {
		return 0, o.err
	}
	n, err := o.file.Write(lines)
	if err != nil && n > 0 && o.takeBack(int64(n)) != nil {
		err = fmt.Errorf("%w; the last line is incomplete", err)
	}
	o.written++
	o.err = err
	return o.written, err
}

// takeBack removes the last n bytes that were written.
func (o *fileOutput) takeBack(n int64) error {
	size, err := o.file.Seek(-n, io.SeekCurrent)
	if err != nil {
		return err
	}
	return o.file.Truncate(size)
}

// pipeOutput writes to a pipe or a terminal, whose reader may stall for ever.
type pipeOutput struct {
	mu  sync.Mutex
	w   io.Writer
	err error
}

func (o *pipeOutput) commit(ctx context.Context, lines []byte) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.err != nil {
		return o.err
	}
	// A write cannot be interrupted, so it has a goroutine that can be left behind.
	result := make(chan error, 1)
	go func() {
		_, err := o.w.Write(lines)
		result <- err
	}()
	select {
	case o.err = <-result:
	case <-ctx.Done():
		select {
		case o.err = <-result:
		case <-time.After(writePatience):
			o.err = fmt.Errorf("%w while the output was blocked; its last line may be incomplete", errInterrupted)
		}
	}
	return o.err
}

// commitRecords commits one record for each message.
func commitRecords(ctx context.Context, out output, msgs []*message) error {
	lines, err := encodeRecords(msgs)
	if err != nil {
		return err
	}
	return out.commit(ctx, lines)
}
