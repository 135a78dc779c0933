// Package body holds the facts about SQS message bodies that codecs, senders and
// receivers share.
package body

import (
	"errors"
	"strings"
	"unicode/utf8"
)

// IndexIllegal returns the offset of the first byte of s that is invalid UTF-8
// or starts a character that SQS refuses, or -1.
func IndexIllegal(s string) int {
	for i := 0; i < len(s); {
		c := s[i]
		if c >= ' ' && c < utf8.RuneSelf || c == '\t' || c == '\n' || c == '\r' {
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(s[i:])
		if size == 1 || r == 0xFFFE || r == 0xFFFF {
			return i
		}
		i += size
	}
	return -1
}

// The class names that open an extended client's S3 pointer.
const (
	PointerClass       = "software.amazon.payloadoffloading.PayloadS3Pointer"
	LegacyPointerClass = "com.amazon.sqs.javamessaging.MessageS3Pointer"
)

// ErrPointer explains a body for which [IsPointer] is true.
var ErrPointer = errors.New("the body is a pointer to a payload in S3: read it with package ext/s3offload")

// IsPointer reports whether s opens like an extended client's S3 pointer.
func IsPointer(s string) bool {
	const space = " \t\r\n"
	s, ok := strings.CutPrefix(strings.TrimLeft(s, space), "[")
	if !ok {
		return false
	}
	s = strings.TrimLeft(s, space)
	return strings.HasPrefix(s, `"`+PointerClass+`"`) || strings.HasPrefix(s, `"`+LegacyPointerClass+`"`)
}
