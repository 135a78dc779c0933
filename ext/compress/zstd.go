package compress

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/klauspost/compress/zstd"
)

const (
	zstdName = "zstd"
	// commonWindow is the largest window that encoders use unless told otherwise.
	// Streaming ones declare it even for a small payload, so it is always allowed.
	commonWindow = 8 << 20
)

// With a concurrency of one, encoders and decoders work on the caller's
// goroutine and need no Close.
var zstdEncoders = pool[zstd.Encoder]{create: func() (*zstd.Encoder, error) {
	return zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(commonWindow),
		zstd.WithLowerEncoderMem(true), zstd.WithZeroFrames(true))
}}

func newZstd(s settings) format {
	window := min(max(s.maxSize, commonWindow), zstd.MaxWindowSize)
	decoders := &pool[zstd.Decoder]{create: func() (*zstd.Decoder, error) {
		return zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(uint64(window)))
	}}
	decompress := func(frame []byte) ([]byte, error) {
		return decoders.with(func(d *zstd.Decoder) ([]byte, error) {
			// DecodeAll would copy all its output again for each further frame.
			if err := d.Reset(bytes.NewReader(frame)); err != nil {
				return nil, err
			}
			defer d.Reset(nil) //nolint:errcheck // It only lets go of the frame.
			payload, err := s.readAll(d)
			if errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
				return nil, fmt.Errorf("%w: its decompressed size or window is over the limit of %d bytes, which WithMaxSize sets", ErrTooLarge, s.maxSize)
			}
			return payload, err
		})
	}
	return format{zstdName, compressZstd, decompress}
}

func compressZstd(payload []byte) ([]byte, error) {
	return zstdEncoders.with(func(e *zstd.Encoder) ([]byte, error) { return e.EncodeAll(payload, nil), nil })
}
