package envelope

import (
	"errors"
	"fmt"
	"reflect"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/internal/body"
)

// codec is a codec of this package, and so one that refuses wrong envelopes.
type codec[T any] struct{ sqstream.Codec[T] }

func newCodec[T any](encode func(T) (string, error), decode func(string) (T, error)) sqstream.Codec[T] {
	return codec[T]{sqstream.NewCodec(encode, decode)}
}

func encodePayload[T any](inner sqstream.Codec[T], v T) (string, error) {
	payload, err := inner.Encode(v)
	switch {
	case err != nil:
		return "", err
	case body.IsPointer(payload):
		return "", body.ErrPointer
	case !utf8.ValidString(payload):
		return "", errors.New("envelope: the payload is not valid UTF-8")
	}
	return payload, nil
}

// decodePayload decodes what was inside an envelope. If that is a further
// envelope, inner has to be meant for it: a JSON codec would otherwise fill in
// the few fields whose names happen to match, and report success.
func decodePayload[T any](inner sqstream.Codec[T], payload string) (zero T, _ error) {
	if body.IsPointer(payload) {
		return zero, body.ErrPointer
	}
	v, err := inner.Decode(payload)
	if _, checked := inner.(codec[T]); checked || reflect.TypeFor[T]().Kind() == reflect.String {
		return v, err
	}
	found := recognise(payload)
	if found == nil || err == nil && !ignores(inner, found, payload, v) {
		return v, err
	}
	unread := wrong("the payload is %s, which the inner codec does not read: %s", found.name, found.advice)
	if err != nil {
		return zero, fmt.Errorf("%w: %w", unread, err)
	}
	return zero, unread
}

// ignores reports whether inner, which decoded payload to v, does the same when
// the members that make payload a k are spoilt. Asking the codec, rather than
// inspecting T, is right for custom codecs and wrapped ones too.
func ignores[T any](inner sqstream.Codec[T], k *kind, payload string, v T) bool {
	var members map[string]jsontext.Value
	if unmarshal(payload, &members) != nil {
		return false
	}
	for _, key := range k.keys {
		members[key] = jsontext.Value("true")
	}
	spoilt, err := json.Marshal(members, tolerant)
	if err != nil {
		return false
	}
	same, err := inner.Decode(string(spoilt))
	return err == nil && reflect.DeepEqual(v, same)
}
