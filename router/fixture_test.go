package router_test

import (
	"context"
	"encoding/json"
	"errors"
	"testing"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/router"
)

type message = *sqstream.Message[string]

const created = `{"type":"order","subType":"created","id":7}`

var (
	orders  = router.Key{Type: "order"}
	errBad  = errors.New("bad")
	succeed = func(context.Context, message) error { return nil }
)

func newMessage(body string) message {
	return sqstream.NewMessage(context.Background(), body, sqstream.Metadata{ID: "m1", ReceiptHandle: "handle"}, nil)
}

func dispatch(r *router.Router, body string) error {
	return r.Dispatch(context.Background(), newMessage(body))
}

func handle(r *router.Router, key router.Key, h sqstream.Handler[string]) (remove func()) {
	return router.Handle(r, key, sqstream.String(), h)
}

func wantDecodeError(t *testing.T, err error) {
	t.Helper()
	if e, ok := errors.AsType[*sqstream.DecodeError](err); !ok || e.ID != "m1" {
		t.Errorf("error = %v, want a DecodeError for m1", err)
	}
}

func notification(body string) string {
	quoted, _ := json.Marshal(body)
	return `{"Type":"Notification","TopicArn":"arn:aws:sns:eu-west-1:1:t","Message":` + string(quoted) + `}`
}

// sns and eventBridge are the least that unwraps those services' envelopes.
var (
	sns = sqstream.NewCodec(nil, func(body string) (string, error) {
		var n struct{ Message string }
		err := json.Unmarshal([]byte(body), &n)
		return n.Message, err
	})
	eventBridge = sqstream.NewCodec(nil, func(body string) (string, error) {
		var e struct{ Detail json.RawMessage }
		err := json.Unmarshal([]byte(body), &e)
		return string(e.Detail), err
	})
)
