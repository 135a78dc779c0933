package body

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"
)

// EncodeJSON is [json.Marshal], with the characters that SQS would refuse escaped.
func EncodeJSON[T any](v T) (string, error) {
	encoded, err := json.Marshal(v)
	if err != nil {
		return "", err
	}
	// In valid JSON an illegal character can only stand inside a string.
	var escaped strings.Builder
	rest := string(encoded)
	for i := IndexIllegal(rest); i >= 0; i = IndexIllegal(rest) {
		r, size := utf8.DecodeRuneInString(rest[i:])
		fmt.Fprintf(&escaped, `%s\u%04x`, rest[:i], r)
		rest = rest[i+size:]
	}
	return escaped.String() + rest, nil
}
