package envelope

import (
	"cmp"
	"encoding/base64"
	"reflect"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/internal/body"
)

// Notification is a message from an SNS topic. With raw delivery only Message is
// set, and the attributes are those of the SQS message.
type Notification[T any] struct {
	Message T
	// MessageID is the id that SNS gave the message, not the one that SQS did.
	MessageID, TopicARN, Subject string
	Timestamp                    time.Time
	// SequenceNumber is set by FIFO topics only.
	SequenceNumber string
	// Attributes are the publisher's. A Binary one holds its raw bytes.
	Attributes map[string]sqstream.Attribute
	// The signature is set by standard topics only, and is not verified.
	SignatureVersion, Signature, SigningCertURL string
	UnsubscribeURL                              string
}

// SNS returns a codec that decodes the message of an SNS notification, from a
// standard or a FIFO topic, with inner. A body that is no notification, as with
// raw delivery, goes to inner as it is.
//
// A subscription confirmation is an error, and so is an EventBridge or S3 event
// that inner does not read.
//
// Encode writes what raw delivery would. Only a payload that is empty, or that
// looks like a message from SNS itself, is put in a notification.
func SNS[T any](inner sqstream.Codec[T]) sqstream.Codec[T] {
	return newCodec(
		func(v T) (string, error) { return encodeSNS(inner, v, snsWire{}) },
		func(s string) (T, error) {
			v, _, err := decodeSNS(inner, s)
			return v, err
		})
}

// SNSNotification is like [SNS], but keeps the notification's own fields. Encode
// writes a notification if any of them is set.
func SNSNotification[T any](inner sqstream.Codec[T]) sqstream.Codec[Notification[T]] {
	return newCodec(
		func(n Notification[T]) (string, error) { return encodeSNS(inner, n.Message, n.wire()) },
		func(s string) (Notification[T], error) {
			v, w, err := decodeSNS(inner, s)
			if err != nil {
				return Notification[T]{}, err
			}
			return newNotification(v, w)
		})
}

const snsType = "Notification"

type snsWire struct {
	Type              string
	MessageID         string `json:"MessageId,omitempty"`
	SequenceNumber    string `json:",omitempty"`
	TopicArn          *string
	Subject           string `json:",omitempty"`
	Message           *string
	Timestamp         string                  `json:",omitempty"`
	SignatureVersion  string                  `json:",omitempty"`
	Signature         string                  `json:",omitempty"`
	SigningCertURL    string                  `json:",omitempty"`
	UnsubscribeURL    string                  `json:",omitempty"`
	MessageAttributes map[string]snsAttribute `json:",omitempty"`
}

type snsAttribute struct {
	Type  string
	Value jsontext.Value // a string, but a number is read too
}

func fromSNS(k *kind) bool {
	return k == snsNotification || k == snsConfirmation || k == snsCancellation
}

func decodeSNS[T any](inner sqstream.Codec[T], s string) (v T, w snsWire, err error) {
	if strings.Contains(s, `TopicArn"`) {
		err = unmarshal(s, &w)
		if err == nil && w.Type == snsType && w.TopicArn != nil && w.Message != nil {
			v, err = decodePayload(inner, *w.Message)
			return v, w, err
		}
		if fromSNS(recognise(s)) {
			return v, w, notA(snsNotification, s, err)
		}
	}
	v, err = decodePayload(inner, s)
	return v, snsWire{}, err
}

func encodeSNS[T any](inner sqstream.Codec[T], v T, w snsWire) (string, error) {
	payload, err := encodePayload(inner, v)
	if err != nil {
		return "", err
	}
	if reflect.ValueOf(w).IsZero() && payload != "" && !fromSNS(recognise(payload)) {
		return payload, nil
	}
	w.Type, w.Message = snsType, &payload
	if w.TopicArn == nil {
		w.TopicArn = new("")
	}
	return body.EncodeJSON(w)
}

func newNotification[T any](message T, w snsWire) (zero Notification[T], err error) {
	n := Notification[T]{
		Message: message, MessageID: w.MessageID, Subject: w.Subject, SequenceNumber: w.SequenceNumber,
		SignatureVersion: w.SignatureVersion, Signature: w.Signature, SigningCertURL: w.SigningCertURL,
		UnsubscribeURL: w.UnsubscribeURL,
	}
	if w.TopicArn != nil {
		n.TopicARN = *w.TopicArn
	}
	if n.Timestamp, err = parseTime(snsNotification, "Timestamp", w.Timestamp); err != nil {
		return zero, err
	}
	if len(w.MessageAttributes) > 0 {
		n.Attributes = make(map[string]sqstream.Attribute, len(w.MessageAttributes))
	}
	for name, a := range w.MessageAttributes {
		value := text(a.Value)
		if isBinary(a.Type) {
			raw, err := base64.StdEncoding.DecodeString(value)
			if err != nil {
				return zero, malformed(snsNotification, "a Binary attribute is not base64")
			}
			value = string(raw)
		}
		n.Attributes[name] = sqstream.Attribute{Type: a.Type, Value: value}
	}
	return n, nil
}

func (n Notification[T]) wire() snsWire {
	w := snsWire{
		MessageID: n.MessageID, Subject: n.Subject, SequenceNumber: n.SequenceNumber, Timestamp: formatTime(n.Timestamp),
		SignatureVersion: n.SignatureVersion, Signature: n.Signature, SigningCertURL: n.SigningCertURL,
		UnsubscribeURL: n.UnsubscribeURL,
	}
	if n.TopicARN != "" {
		w.TopicArn = &n.TopicARN
	}
	if len(n.Attributes) > 0 {
		w.MessageAttributes = make(map[string]snsAttribute, len(n.Attributes))
	}
	for name, a := range n.Attributes {
		if isBinary(a.Type) {
			a.Value = base64.StdEncoding.EncodeToString([]byte(a.Value))
		}
		quoted, _ := body.EncodeJSON(a.Value) // A string always marshals.
		w.MessageAttributes[name] = snsAttribute{cmp.Or(a.Type, "String"), jsontext.Value(quoted)}
	}
	return w
}

func isBinary(attributeType string) bool { return strings.HasPrefix(attributeType, "Binary") }
