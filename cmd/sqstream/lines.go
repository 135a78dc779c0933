package main

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// line is one line of input, without its ending.
type line struct {
	number int64
	// text is valid until the next line is read. It is only the start of a long line.
	text    []byte
	tooLong bool
}

// readLines yields the lines of r that are not blank, and ends after an error. It
// never holds much more than limit bytes of one.
func readLines(r io.Reader, limit int) iter.Seq2[line, error] {
	return func(yield func(line, error) bool) {
		text := bufio.NewReaderSize(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), limit+len("\r\n"))
		for number := int64(1); ; number++ {
			chunk, err := text.ReadSlice('\n')
			cut := errors.Is(err, bufio.ErrBufferFull)
			if err == nil || cut || err == io.EOF {
				chunk = bytes.TrimSuffix(bytes.TrimSuffix(chunk, []byte("\n")), []byte("\r"))
				blank := !cut && len(bytes.TrimLeft(chunk, " \t\r")) == 0
				if !blank && !yield(line{number, chunk, len(chunk) > limit}, nil) {
					return
				}
			}
			for errors.Is(err, bufio.ErrBufferFull) {
				_, err = text.ReadSlice('\n')
			}
			if err != nil {
				if err != io.EOF {
					yield(line{number: number}, err)
				}
				return
			}
		}
	}
}
