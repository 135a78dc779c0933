package main

import (
	"cmp"
	"fmt"
	"io"
	"iter"
	"maps"
	"time"

	"github.com/sqstream/sqstream"
)

// maxPlainLine is the size of the largest message.
const maxPlainLine = 1 << 20

// draft is a line on its way to becoming a message.
type draft struct {
	line int64
	body string
	// refusal is why the tool will not send the line, if so.
	refusal error
}

type outgoing = sqstream.Outgoing[draft]

// draftCodec hands a refusal to the library, which then stops the line's FIFO group
// as it does after failures of its own.
var draftCodec = sqstream.NewCodec(func(d draft) (string, error) { return d.body, d.refusal }, nil)

// drafter turns input into messages.
type drafter struct {
	fifo, records bool
	// These apply to every line, and override what a record says.
	group      string
	delay      time.Duration
	attributes map[string]recordAttribute
}

// drafts yields a message for each line of r, and ends after an error.
func (d *drafter) drafts(r io.Reader) iter.Seq2[outgoing, error] {
	limit := maxPlainLine
	if d.records {
		limit = maxRecordLine
	}
	return func(yield func(outgoing, error) bool) {
		for l, err := range readLines(r, limit) {
			if err != nil {
				yield(outgoing{}, fmt.Errorf("stopped at line %d: %w", l.number, err))
				return
			}
			m := d.draft(l, limit)
			if d.fifo && m.Body.refusal != nil && m.GroupID == "" {
				yield(outgoing{}, fmt.Errorf("line %d: %w; it could belong to any FIFO group, so nothing after it was sent", l.number, m.Body.refusal))
				return
			}
			if !yield(m, nil) {
				return
			}
		}
	}
}

func (d *drafter) draft(l line, limit int) outgoing {
	var r record
	var refusal error
	switch {
	case l.tooLong:
		refusal = fmt.Errorf("it is longer than %d MiB", limit>>20)
	case d.records:
		r, refusal = decodeRecord(l.text)
	default:
		r.Body = string(l.text)
	}
	if refusal != nil && d.records {
		r.Group = groupOf(l.text)
	}
	r.Group = cmp.Or(d.group, r.Group)
	if r.Attributes == nil {
		r.Attributes = d.attributes
	} else {
		maps.Copy(r.Attributes, d.attributes)
	}
	m := outgoing{Body: draft{line: l.number, body: r.Body, refusal: refusal}, Headers: r.headers(d.fifo)}
	m.Delay = d.delay
	return m
}
