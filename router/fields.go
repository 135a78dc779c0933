package router

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// scanner finds fields in JSON text without building the values around them.
type scanner struct {
	input   bytes.Buffer
	decoder jsontext.Decoder
	scratch []byte
}

var scanners = sync.Pool{New: func() any { return new(scanner) }}

// readFields returns the values at two paths of a JSON object, or nothing and an
// error. It reads to the end, so that a damaged body is never routed, and so
// that the last of two equal names counts, as it will for the handler's codec.
func readFields(body string, paths Key) (Key, error) {
	s := scanners.Get().(*scanner)
	defer scanners.Put(s)
	s.input.Reset()
	s.input.WriteString(body)
	s.decoder.Reset(&s.input, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

	if s.decoder.PeekKind() != '{' {
		return Key{}, errors.New("the body is not a JSON object")
	}
	var found Key
	if err := s.object(paths, &found); err != nil {
		return Key{}, err
	}
	if _, err := s.decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return Key{}, errors.New("the body goes on after its JSON object")
	}
	return found, nil
}

// object consumes the object that comes next. The paths are relative to it.
func (s *scanner) object(paths Key, found *Key) error {
	if _, err := s.decoder.ReadToken(); err != nil {
		return err
	}
	for s.decoder.PeekKind() != '}' {
		if err := s.member(paths, found); err != nil {
			return err
		}
	}
	_, err := s.decoder.ReadToken()
	return err
}

// member consumes one name and its value.
func (s *scanner) member(paths Key, found *Key) error {
	quoted, err := s.decoder.ReadValue()
	if err != nil {
		return err
	}
	name := s.unquote(quoted)
	isType := paths.Type != "" && paths.Type == string(name)
	isSubType := paths.SubType != "" && paths.SubType == string(name)
	inner := Key{below(paths.Type, name), below(paths.SubType, name)}
	if inner != (Key{}) && s.decoder.PeekKind() == '{' {
		return s.object(inner, found)
	}
	value, err := s.decoder.ReadValue()
	if err == nil && isType {
		found.Type, err = s.text(value)
	}
	if err == nil && isSubType {
		found.SubType, err = s.text(value)
	}
	return err
}

// below returns what remains of path inside the member called name, if anything.
func below(path string, name []byte) string {
	if len(path) > len(name) && path[len(name)] == '.' && path[:len(name)] == string(name) {
		return path[len(name)+1:]
	}
	return ""
}

// text returns the value just read as a part of a key.
func (s *scanner) text(value jsontext.Value) (string, error) {
	switch value.Kind() {
	case '"':
		return string(s.unquote(value)), nil
	case 'n':
		return "", nil
	case '{', '[':
		return "", fmt.Errorf("field %q is not a string, a number or a boolean", s.decoder.StackPointer().LastToken())
	}
	return string(value), nil
}

// unquote returns the content of a JSON string, valid until the next read.
func (s *scanner) unquote(quoted jsontext.Value) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	// The decoder has checked the syntax, and invalid UTF-8 is merely replaced.
	s.scratch, _ = jsontext.AppendUnquote(s.scratch[:0], quoted)
	return s.scratch
}
