package envelope

import (
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sqstream/sqstream/internal/body"
)

// ErrWrongEnvelope matches the error for a body that is in another envelope than
// the codec reads, in a malformed one, or in none where one is needed.
var ErrWrongEnvelope = errors.New("envelope: wrong envelope")

// kind is a sort of envelope.
type kind struct {
	name, advice string
	// keys are the members that any reader of this envelope would look at.
	keys []string
}

var (
	snsNotification = &kind{"an SNS notification", "wrap the codec in envelope.SNS", []string{"TopicArn", "Message"}}
	snsConfirmation = &kind{"an SNS subscription confirmation", "confirm the subscription if it is wanted, then delete this message", []string{"Token", "SubscribeURL"}}
	snsCancellation = &kind{"an SNS unsubscribe confirmation", "subscribe again if that was not meant, then delete this message", snsConfirmation.keys}
	bridgeEvent     = &kind{"an EventBridge event", "read it with envelope.EventBridge", []string{"detail-type", "detail"}}
	s3Event         = &kind{"an S3 event", "read it with envelope.S3", []string{"Records"}}
	s3TestEvent     = &kind{"an S3 test event", s3Event.advice, []string{"Service", "Event"}}
)

// recognise returns the envelope that s is in, or nil.
func recognise(s string) *kind {
	// Most payloads are ruled out without being parsed.
	if !strings.Contains(s, `TopicArn"`) && !strings.Contains(s, `detail-type"`) &&
		!strings.Contains(s, `:s3"`) && !strings.Contains(s, s3TestName) {
		return nil
	}
	var top struct {
		Type, TopicArn, Event, Records jsontext.Value
		DetailType                     jsontext.Value `json:"detail-type"`
		Detail                         jsontext.Value `json:"detail"`
	}
	if unmarshal(s, &top) != nil {
		return nil
	}
	if top.TopicArn != nil {
		switch text(top.Type) {
		case snsType:
			return snsNotification
		case "SubscriptionConfirmation":
			return snsConfirmation
		case "UnsubscribeConfirmation":
			return snsCancellation
		}
	}
	var records []struct {
		Source string `json:"eventSource"`
	}
	switch {
	case top.DetailType != nil && top.Detail != nil:
		return bridgeEvent
	case text(top.Event) == s3TestName:
		return s3TestEvent
	case unmarshal(string(top.Records), &records) == nil && len(records) > 0 && isS3(records[0].Source):
		return s3Event
	}
	return nil
}

// notA explains why s could not be read as want. parseErr is what parsing it as
// that returned, which is described but not quoted: it may hold a value.
func notA(want *kind, s string, parseErr error) error {
	if body.IsPointer(s) {
		return body.ErrPointer
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](parseErr); ok {
		return wrong("the body is not %s: it is not valid JSON, at byte %d", want.name, syntax.ByteOffset)
	}
	switch found := recognise(s); {
	case found == nil:
		return wrong("the body is not %s, which has %s", want.name, strings.Join(want.keys, " and "))
	case found.advice != want.advice:
		return wrong("the body is %s, not %s: %s", found.name, want.name, found.advice)
	}
	if semantic, ok := errors.AsType[*json.SemanticError](parseErr); ok {
		return malformed(want, fmt.Sprintf("%s has the wrong type", semantic.JSONPointer))
	}
	return malformed(want, "it lacks its payload")
}

func malformed(k *kind, reason string) error {
	return wrong("the body is %s, but malformed: %s", k.name, reason)
}

func wrong(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrWrongEnvelope, fmt.Sprintf(format, args...))
}
