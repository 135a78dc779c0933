package protocodec

import (
	"encoding/json"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/sqstream/sqstream"
)

// JSON returns a codec for the canonical JSON mapping of Protocol Buffers. It
// writes no white space, and escapes the characters that SQS would refuse.
//
// Decode drops unknown fields. It refuses an SNS notification, which would
// otherwise come out as an empty message.
func JSON[T proto.Message]() sqstream.Codec[T] { return newCodec[T](marshalJSON, unmarshalJSON) }

// message stands for any message in the errors of [sqstream.JSON].
type message struct{}

var (
	// legalJSON also removes the spaces that protojson scatters, which differ
	// between builds and would defeat content-based deduplication.
	legalJSON       = sqstream.JSON[json.RawMessage]()
	notNotification = sqstream.JSON[message]()
)

func marshalJSON(m proto.Message) (string, error) {
	text, err := protojson.Marshal(m)
	if err != nil {
		return "", err
	}
	return legalJSON.Encode(text)
}

func unmarshalJSON(s string, m proto.Message) error {
	text := []byte(s)
	if protojson.Unmarshal(text, m) == nil {
		return nil
	}
	if err := (protojson.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(text, m); err != nil {
		return err
	}
	// There were unknown fields, and they may be those of an envelope.
	_, err := notNotification.Decode(s)
	return err
}
