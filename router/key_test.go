package router_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/router"
)

// wantKey checks the key that a router without routes names in its error.
func wantKey(t *testing.T, err error, typ, subType string) {
	t.Helper()
	if want := fmt.Sprintf("router: no route for type %.100q, subtype %.100q", typ, subType); !errors.Is(err, router.ErrNoRoute) || err.Error() != want {
		t.Errorf("error = %v, want %s", err, want)
	}
}

func TestKeys(t *testing.T) {
	type opts = []router.Option
	const event = `{"detail-type":"Order Placed","source":"shop","detail":{"status":"paid","source":"app"}}`
	for name, c := range map[string]struct {
		opts               opts
		body, typ, subType string
	}{
		"default":         {nil, created, "order", "created"},
		"missing":         {nil, `{}`, "", ""},
		"exact case":      {nil, `{"Type":"a","subtype":"b"}`, "", ""},
		"top level only":  {nil, `{"x":{"type":"a"},"y":[{"type":"b"}],"":"c"}`, "", ""},
		"escapes":         {nil, ` {"typ\u0065":"a\n","subType":"é"} `, "a\n", "é"},
		"number and null": {nil, `{"type":2.0,"subType":null}`, "2.0", ""},
		"last name wins":  {nil, `{"type":"a","subType":"b","type":"c"}`, "c", "b"},
		"nested":          {opts{router.WithFields("a.b.c", "a.d")}, `{"a":{"d":true,"b":{"c":"x"}},"d":"no"}`, "x", "true"},
		"nested in array": {opts{router.WithFields("a.b", "")}, `{"a":[{"b":"x"}],"":"y"}`, "", ""},
		"dotted name":     {opts{router.WithFields("a.b", "")}, `{"a.b":"x"}`, "x", ""},
		"attributes":      {opts{router.WithAttributes("kind", "verb")}, "not JSON", "user", "left"},
		"one attribute":   {opts{router.WithAttributes("kind", "none")}, created, "user", ""},
		"mixed":           {opts{router.WithAttributes("kind", ""), router.WithFields("type", "subType")}, created, "user", "created"},
		"SNS":             {opts{router.WithEnvelope(sns)}, notification(created), "order", "created"},
		"EventBridge":     {opts{router.WithFields("detail-type", "detail.status")}, event, "Order Placed", "paid"},
		"unwrapped event": {opts{router.WithEnvelope(eventBridge), router.WithFields("detail-type", "source")}, event, "Order Placed", "app"},
		"binary envelope": {opts{router.WithEnvelope(sqstream.NewCodec(nil, func(s string) (string, error) { return s[1:], nil }))}, `!{"type":"a"}`, "a", ""},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMessage(c.body)
			m.RawBody = `{"type":"raw"}`
			m.Attributes = map[string]sqstream.Attribute{"kind": {Value: "user"}, "verb": {Value: "left"}}
			wantKey(t, router.New(c.opts...).Dispatch(t.Context(), m), c.typ, c.subType)
		})
	}
}

func TestUnreadableBodiesAreDecodeErrors(t *testing.T) {
	r := router.New(router.WithFallback(succeed))
	handle(r, orders, succeed)
	for _, body := range []string{"", "text", "null", `["order"]`, `{"type":"order"`, created + "x", created + "{}", `{"type":{}}`, `{1:2}`, `{"type":"order",}`} {
		t.Run(body, func(t *testing.T) { wantDecodeError(t, dispatch(r, body)) })
	}
	wantDecodeError(t, dispatch(router.New(router.WithEnvelope(sns)), "text"))
	wantDecodeError(t, dispatch(router.New(router.WithEnvelope(sqstream.NewCodec(nil, func(string) (string, error) { panic("boom") }))), created))
}

func TestNoRouteErrorIsBounded(t *testing.T) {
	long := strings.Repeat(`\n`, 100_000)
	err := dispatch(router.New(), `{"type":"`+long+`","subType":"`+long+`"}`)
	if !errors.Is(err, router.ErrNoRoute) || len(err.Error()) > 500 || strings.Contains(err.Error(), "\n") {
		t.Errorf("error = %.600v", err)
	}
}

func TestWrappedNotificationSaysWhatToDo(t *testing.T) {
	err := dispatch(router.New(router.WithFallback(succeed)), notification(created))
	wantDecodeError(t, err)
	if !errors.Is(err, router.ErrNoRoute) || !strings.Contains(err.Error(), "WithEnvelope") {
		t.Errorf("error = %v", err)
	}
}

func TestHandlersAndFallbackGetTheUnwrappedBody(t *testing.T) {
	echo := func(_ context.Context, m message) error { return errors.New(m.Body) }
	r := router.New(router.WithEnvelope(sns), router.WithFallback(echo))
	handle(r, orders, echo)
	for _, body := range []string{created, `{"type":"other"}`} {
		if got := fmt.Sprint(dispatch(r, notification(body))); got != body {
			t.Errorf("got %s, want %s", got, body)
		}
	}
}

func FuzzKeyAgreesWithEncodingJSON(f *testing.F) {
	for _, body := range []string{created, `{"type":"\ud83d\ude00","x":[1,{"type":2}]}`, `{"type":"a"`, `{"type" "a"}`} {
		f.Add(body)
	}
	r := router.New(router.WithFields("type", ""))
	f.Fuzz(func(t *testing.T, body string) {
		err := dispatch(r, body)
		var fields map[string]json.RawMessage
		if json.Unmarshal([]byte(body), &fields) != nil || fields == nil {
			wantDecodeError(t, err)
			return
		}
		var typ string
		_, refused := errors.AsType[*sqstream.DecodeError](err)
		if json.Unmarshal(fields["type"], &typ) == nil && !refused && strings.ToValidUTF8(body, "") == body {
			wantKey(t, err, typ, "")
		}
	})
}
