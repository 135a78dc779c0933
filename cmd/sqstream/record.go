package main

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sqstream/sqstream"
)

// maxRecordLine holds the largest message with every byte escaped to six.
const maxRecordLine = 8 << 20

// record is one line of the stored format that docs/cli.md describes. Later releases
// must read what this one writes, so a field is never renamed or removed.
type record struct {
	// Group comes first, so that even a torn line says which group it stops.
	Group        string                     `json:"group,omitzero"`
	ID           string                     `json:"id,omitzero"`
	SentAt       note[time.Time]            `json:"sent_at,omitzero"`
	ReceiveCount note[int]                  `json:"receive_count,omitzero"`
	TraceHeader  string                     `json:"trace_header,omitzero"`
	Attributes   map[string]recordAttribute `json:"attributes,omitempty"`
	Body         string                     `json:"body"`
}

// recordAttribute has Base64 if its type is Binary, and otherwise Value.
type recordAttribute struct {
	Type   string `json:"type"`
	Value  string `json:"value,omitzero"`
	Base64 []byte `json:"base64,omitzero"`
}

// note is a field for people. It is never read back, so a tool that reformats it on
// the way does not keep a message from being restored.
type note[T time.Time | int] struct{ value T }

func (n note[T]) MarshalJSONTo(e *jsontext.Encoder) error    { return json.MarshalEncode(e, n.value) }
func (*note[T]) UnmarshalJSONFrom(d *jsontext.Decoder) error { return d.SkipValue() }

func isBinary(attributeType string) bool { return strings.HasPrefix(attributeType, "Binary") }

func newRecord(m *message) record {
	r := record{
		Group: m.GroupID, ID: m.ID, TraceHeader: m.TraceHeader,
		SentAt: note[time.Time]{m.SentAt.UTC()}, ReceiveCount: note[int]{m.ReceiveCount},
		Attributes: make(map[string]recordAttribute, len(m.Attributes)), Body: m.RawBody,
	}
	for name, a := range m.Attributes {
		if isBinary(a.Type) {
			r.Attributes[name] = recordAttribute{Type: a.Type, Base64: []byte(a.Value)}
		} else {
			r.Attributes[name] = recordAttribute{Type: a.Type, Value: a.Value}
		}
	}
	return r
}

// headers returns the headers with which to send r as a new message. A FIFO queue
// needs a group, and would silently drop a dedup id or a body that it has just seen.
func (r record) headers(toFIFO bool) sqstream.Headers {
	h := sqstream.Headers{GroupID: r.Group, TraceHeader: r.TraceHeader}
	if toFIFO {
		h.GroupID, h.DedupID = cmp.Or(r.Group, r.ID), rand.Text()
	}
	if len(r.Attributes) > 0 {
		h.Attributes = make(map[string]sqstream.Attribute, len(r.Attributes))
	}
	for name, a := range r.Attributes {
		h.Attributes[name] = sqstream.Attribute{Type: a.Type, Value: cmp.Or(a.Value, string(a.Base64))}
	}
	return h
}

// encodeRecords returns one line for each message.
func encodeRecords(msgs []*message) (lines []byte, _ error) {
	for _, m := range msgs {
		text, err := json.Marshal(newRecord(m), json.Deterministic(true))
		if err != nil {
			return nil, fmt.Errorf("message %s: %w", m.ID, err)
		}
		lines = appendLine(lines, text)
	}
	return lines, nil
}

// decodeRecord refuses whatever it would have to drop or alter: unknown and repeated
// fields, and text that is not Unicode.
func decodeRecord(line []byte) (record, error) {
	var r record
	if err := json.Unmarshal(line, &r, json.RejectUnknownMembers(true)); err != nil {
		return record{}, fmt.Errorf("not a record: %w", explainJSON(err))
	}
	if r.Body == "" {
		return record{}, errors.New(`not a record: it has no "body"`)
	}
	for name, a := range r.Attributes {
		if binary := isBinary(a.Type); binary && a.Value != "" || !binary && a.Base64 != nil {
			return record{}, fmt.Errorf(`not a record: attribute %.80q takes "base64" if its type is Binary, and otherwise "value"`, name)
		}
	}
	return r, nil
}

// explainJSON speaks of the record's fields rather than of Go's types.
func explainJSON(err error) error {
	mismatch, ok := errors.AsType[*json.SemanticError](err)
	switch {
	case !ok:
		return fmt.Errorf("%.200s", strings.TrimPrefix(err.Error(), "jsontext: "))
	case mismatch.JSONPointer == "":
		return errors.New("it is not a JSON object")
	case errors.Is(err, json.ErrUnknownName):
		return fmt.Errorf("unknown field %.80q", mismatch.JSONPointer[1:])
	}
	return fmt.Errorf("field %.80q has the wrong type or form", mismatch.JSONPointer[1:])
}

// groupOf returns the group of a line that is broken or cut short, if the line is
// sound as far as that field.
func groupOf(line []byte) (group string) {
	d := jsontext.NewDecoder(bytes.NewReader(line))
	if open, err := d.ReadToken(); err != nil || open.Kind() != '{' {
		return ""
	}
	for {
		name, err := d.ReadToken()
		if err != nil || name.Kind() != '"' {
			return ""
		}
		if name.String() == "group" {
			_ = json.UnmarshalDecode(d, &group) // A failure leaves it unknown.
			return group
		}
		if d.SkipValue() != nil {
			return ""
		}
	}
}
