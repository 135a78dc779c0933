package compress

import (
	"bytes"
	"errors"

	"github.com/klauspost/compress/gzip"
)

const gzipName = "gzip"

var (
	gzipWriters = pool[gzip.Writer]{create: func() (*gzip.Writer, error) { return gzip.NewWriter(nil), nil }}
	gzipReaders = pool[gzip.Reader]{create: func() (*gzip.Reader, error) { return new(gzip.Reader), nil }}
)

func newGzip(s settings) format {
	decompress := func(frame []byte) ([]byte, error) {
		return gzipReaders.with(func(r *gzip.Reader) ([]byte, error) {
			if err := r.Reset(bytes.NewReader(frame)); err != nil {
				return nil, err
			}
			return s.readAll(r)
		})
	}
	return format{gzipName, compressGzip, decompress}
}

func compressGzip(payload []byte) ([]byte, error) {
	return gzipWriters.with(func(w *gzip.Writer) ([]byte, error) {
		var frame bytes.Buffer
		w.Reset(&frame)
		_, err := w.Write(payload)
		err = errors.Join(err, w.Close())
		return frame.Bytes(), err
	})
}
