package envelope_test

import (
	"strings"
	"testing"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/ext/envelope"
)

func TestSNSReadsEveryDelivery(t *testing.T) {
	const fifo = `{"Type":"Notification","SequenceNumber":"10","TopicArn":"t.fifo","Subject":null,"Message":"{\"id\":\"secret-7\"}"}`
	want := order{ID: "secret-7"}
	for _, s := range []string{notification(payload), fifo, payload} {
		reads(t, envelope.SNS(orders), s, want)
	}
	typed := envelope.SNSNotification(orders)
	reads(t, typed, payload, envelope.Notification[order]{Message: want})
	reads(t, typed, fifo, envelope.Notification[order]{Message: want, TopicARN: "t.fifo", SequenceNumber: "10"})
	reads(t, typed, notification(payload), envelope.Notification[order]{
		Message: want, MessageID: "n1", TopicARN: "arn:aws:sns:eu-west-1:111122223333:orders", Subject: "new", Timestamp: noon,
		SignatureVersion: "1", Signature: "c2ln", SigningCertURL: "https://sns.example/c.pem", UnsubscribeURL: "https://sns.example/u",
		Attributes: map[string]sqstream.Attribute{
			"tenant": {Type: "String", Value: "acme"}, "n": {Type: "Number", Value: "1.5"}, "raw": {Type: "Binary", Value: "\x00\xff"},
		},
	})
	roundTrips(t, typed, envelope.Notification[order]{Subject: "no topic \uffff"})
}

func TestSNSPassesLookalikesThrough(t *testing.T) {
	for _, s := range []string{
		"plain text", `not JSON, "TopicArn"`, `{"type":"Notification","topicArn":"t","message":"m","x":"TopicArn"}`,
		`{"Type":3,"TopicArn":"t","Message":"m"}`, `{"inner":` + notification("m") + `}`, event(payload),
	} {
		reads(t, envelope.SNS(sqstream.String()), s, s)
	}
}

func TestSNSEncodesRawUnlessThatWouldBeMisread(t *testing.T) {
	c := envelope.SNS(sqstream.String())
	if s, err := c.Encode("hello"); s != "hello" || err != nil {
		t.Errorf("Encode = %q, %v", s, err)
	}
	for _, s := range []string{"", notification("inner"), confirmation, `{"Type":"Notification","TopicArn":1}`} {
		roundTrips(t, c, s)
	}
}

func TestEventBridge(t *testing.T) {
	reads(t, envelope.EventBridge(orders), event(payload), order{ID: "secret-7"})
	reads(t, envelope.EventBridge(sqstream.String()), event(`{"a": "<\u0041>"}`), `{"a": "<\u0041>"}`)
	reads(t, envelope.EventBridgeEvent(orders), event(payload), envelope.Event[order]{
		Detail: order{ID: "secret-7"}, ID: "e1", Source: "shop", DetailType: "OrderPlaced", Account: "111122223333",
		Region: "eu-west-1", Time: noon, Resources: []string{"arn:a"}, ReplayName: "again",
	})
	roundTrips(t, envelope.EventBridgeEvent(orders), envelope.Event[order]{})
}

var createdEvent = envelope.S3Event{Records: []envelope.S3Record{{
	EventName: "ObjectCreated:Put", Time: noon, Region: "eu-west-1", Bucket: "secret", BucketARN: "arn:aws:s3:::secret",
	Key: "d/a b@c+", Size: 5, ETag: "e", VersionID: "v", Sequencer: "0A", ConfigurationID: "rule",
	PrincipalID: "AWS:P", SourceIP: "192.0.2.1", RequestID: "R",
}}}

func TestS3(t *testing.T) {
	reads(t, envelope.S3(), created, createdEvent)
	reads(t, envelope.S3(), strings.Replace(created, "d/a", "d%2Fa", 1), createdEvent)
	test := envelope.S3Event{Test: &envelope.S3Test{Bucket: "secret", RequestID: "R", HostID: "H", Time: noon}}
	reads(t, envelope.S3(), testEvent, test)
	reads(t, envelope.S3(), strings.Replace(testEvent, ".000Z", ".000000", 1), test)
}

func TestEventsThroughATopic(t *testing.T) {
	type ownEvent struct {
		Detail order `json:"detail"`
	}
	bridge, want := envelope.EventBridge(orders), order{ID: "secret-7"}
	for _, deliver := range []func(string) string{notification, strings.Clone} {
		reads(t, envelope.SNS(bridge), deliver(event(payload)), want)
		reads(t, envelope.SNS(bridge), deliver(event("{}")), order{})
		reads(t, envelope.SNS(sqstream.NewCodec(bridge.Encode, bridge.Decode)), deliver(event("{}")), order{})
		reads(t, envelope.SNS(sqstream.JSON[ownEvent]()), deliver(event(payload)), ownEvent{want})
		reads(t, envelope.SNS(sqstream.JSON[ownEvent]()), deliver(event("{}")), ownEvent{})
		reads(t, envelope.SNS(envelope.S3()), deliver(created), createdEvent)
	}
}

func FuzzRoundTrip(f *testing.F) {
	for _, s := range []string{payload, notification(payload), event(payload), created, confirmation, pointer, "", "\xff"} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		for c, want := range map[*sqstream.Codec[string]]string{
			new(envelope.SNS(sqstream.String())):         s,
			new(envelope.EventBridge(sqstream.String())): strings.Trim(s, " \t\r\n"),
		} {
			if encoded, err := (*c).Encode(s); err == nil {
				if got, err := (*c).Decode(encoded); got != want || err != nil {
					t.Errorf("%q came back as %q, %v", s, got, err)
				}
			}
		}
	})
}
