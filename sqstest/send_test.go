package sqstest_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/sqstream/sqstream/sqstest"
)

const mebibyte = 1 << 20

func text(n int) *string { return new(strings.Repeat("x", n)) }

func withAttribute(name, dataType, text string) sendInput {
	return sendInput{MessageBody: new("x"), MessageAttributes: values{name: value(dataType, text)}}
}

func withAttributes(n int) sendInput {
	in := sendInput{MessageBody: new("x"), MessageAttributes: values{}}
	for i := range n {
		in.MessageAttributes["k"+strconv.Itoa(i)] = value("String", "v")
	}
	return in
}

func TestSendValidation(t *testing.T) {
	eightBytes := values{"k": value("String", "v")}
	for name, tc := range map[string]struct {
		in   sendInput
		code string // "" if it is legal
	}{
		"largest body":            {sendInput{MessageBody: text(mebibyte)}, ""},
		"body too large":          {sendInput{MessageBody: text(mebibyte + 1)}, invalidValue},
		"largest with attributes": {sendInput{MessageBody: text(mebibyte - 8), MessageAttributes: eightBytes}, ""},
		"attributes count":        {sendInput{MessageBody: text(mebibyte - 7), MessageAttributes: eightBytes}, invalidValue},
		"empty body":              {sendInput{MessageBody: new("")}, "MissingParameter"},
		"edge characters":         {sendInput{MessageBody: new("\t\n\r \"\\\ud7ff\ue000\ufffd\U00010000\U0010ffff")}, ""},
		"NUL":                     {sendInput{MessageBody: new("\x00")}, "InvalidMessageContents"},
		"U+FFFE":                  {sendInput{MessageBody: new("\ufffe")}, "InvalidMessageContents"},
		"longest delay":           {sendInput{MessageBody: new("x"), DelaySeconds: 900}, ""},
		"delay too long":          {sendInput{MessageBody: new("x"), DelaySeconds: 901}, invalidValue},
		"negative delay":          {sendInput{MessageBody: new("x"), DelaySeconds: -1}, invalidValue},
		"longest group":           {sendInput{MessageBody: new("x"), MessageGroupId: text(128)}, ""},
		"group too long":          {sendInput{MessageBody: new("x"), MessageGroupId: text(129)}, invalidValue},
		"space in group":          {sendInput{MessageBody: new("x"), MessageGroupId: new("a b")}, invalidValue},
		"empty group":             {sendInput{MessageBody: new("x"), MessageGroupId: new("")}, invalidValue},
		"dedup id":                {sendInput{MessageBody: new("x"), MessageDeduplicationId: new("d")}, invalidValue},
		"ten attributes":          {withAttributes(10), ""},
		"eleven attributes":       {withAttributes(11), invalidValue},
		"non-ASCII name":          {withAttribute("øßä.a-_1", "String.label", "v"), ""},
		"name too long":           {withAttribute(*text(257), "String", "v"), invalidValue},
		"quote in name":           {withAttribute(`a"b`, "String", "v"), invalidValue},
		"leading dot":             {withAttribute(".a", "String", "v"), invalidValue},
		"trailing dot":            {withAttribute("a.", "String", "v"), invalidValue},
		"doubled dot":             {withAttribute("a..b", "String", "v"), invalidValue},
		"AWS prefix":              {withAttribute("aWs.a", "String", "v"), invalidValue},
		"Amazon prefix":           {withAttribute("AMAZON.a", "String", "v"), invalidValue},
		"unknown type":            {withAttribute("a", "Text", "v"), invalidValue},
		"empty value":             {withAttribute("a", "String", ""), invalidValue},
		"control in value":        {withAttribute("a", "String", "\x01"), invalidValue},
		"binary given as text":    {withAttribute("a", "Binary", "v"), invalidValue},
		"not a number":            {withAttribute("a", "Number", "1.2.3"), invalidValue},
		"39 digits":               {withAttribute("a", "Number", strings.Repeat("1", 39)), invalidValue},
		"number too large":        {withAttribute("a", "Number", "2e126"), invalidValue},
		"number too small":        {withAttribute("a", "Number", "1e-129"), invalidValue},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, "q", nil)
			if tc.code == "" {
				f.mustSend(tc.in)
				equal(t, f.srv.Messages(f.url)[0].Body, *tc.in.MessageBody)
				return
			}
			_, err := f.send(tc.in)
			hasCode(t, err, tc.code)
			f.hasDepth(sqstest.Depth{})
		})
	}
}

func TestBatchFailsAsAWhole(t *testing.T) {
	f := newFixture(t, "q", nil)
	good := sendEntry{MessageBody: new("x")}

	_, err := f.sendBatch()
	isA[*types.EmptyBatchRequest](t, err)
	hasCode(t, err, legacy+"EmptyBatchRequest")
	_, err = f.sendBatch(slices.Repeat([]sendEntry{good}, 11)...)
	isA[*types.TooManyEntriesInBatchRequest](t, err)
	_, err = f.sendBatch(good, sendEntry{Id: new("a.b"), MessageBody: new("x")})
	isA[*types.InvalidBatchEntryId](t, err)
	_, err = f.sendBatch(good, sendEntry{Id: text(81), MessageBody: new("x")})
	isA[*types.InvalidBatchEntryId](t, err)
	_, err = f.sendBatch(good, sendEntry{Id: new("0"), MessageBody: new("x")})
	isA[*types.BatchEntryIdsNotDistinct](t, err)
	_, err = f.sendBatch(good, sendEntry{MessageBody: text(mebibyte)})
	isA[*types.BatchRequestTooLong](t, err)
	f.hasDepth(sqstest.Depth{})
}

func TestBatchEntriesFailAlone(t *testing.T) {
	f := newFixture(t, "q", attrs{"MaximumMessageSize": "1024"})
	out, err := f.sendBatch(
		sendEntry{MessageBody: new("")},
		sendEntry{MessageBody: new("\x00")},
		sendEntry{MessageBody: new("good")},
		sendEntry{MessageBody: text(1025)},
		sendEntry{MessageBody: new("x"), DelaySeconds: 901},
		sendEntry{MessageBody: new("x"), MessageAttributes: values{"a": value("Text", "v")}},
	)
	ok(t, err)
	equal(t, failures(out.Failed), []string{
		"0:EmptyValue", "1:InvalidMessageContents", "3:" + invalidValue, "4:" + invalidValue, "5:" + invalidValue,
	})
	equal(t, out.Failed[0].SenderFault, true)
	equal(t, f.expect("good")[0].MessageId, out.Successful[0].MessageId)
}

func TestNumbersReturnNormalized(t *testing.T) {
	for sent, want := range map[string]string{
		"1.50": "1.5", "007": "7", "-0.0": "0", "+100": "100", "1e3": "1000", "-12.5E-3": "-0.0125", ".5": "0.5",
	} {
		f := newFixture(t, "q", nil)
		out := f.mustSend(withAttribute("n", "Number.float", sent))
		m := f.expect("x")[0]
		equal(t, *m.MessageAttributes["n"].StringValue, want)
		equal(t, *m.MD5OfMessageAttributes == *out.MD5OfMessageAttributes, false)
		equal(t, m.MD5OfMessageAttributes, f.mustSend(withAttribute("n", "Number.float", want)).MD5OfMessageAttributes)
	}
}

func TestOnlyRequestedAttributesReturn(t *testing.T) {
	f := newFixture(t, "q", attrs{"VisibilityTimeout": "0"})
	all := values{"a.x": value("String", "1"), "b": {DataType: new("Binary"), BinaryValue: []byte{0, 255}}}
	sent := f.mustSend(sendInput{MessageBody: new("x"), MessageAttributes: all})
	equal(t, *sent.MD5OfMessageAttributes, "9df47aa5a0f6a730117c430160e5f0d7")

	m := f.expectFrom(fetchInput{}, "x")[0]
	equal(t, len(m.Attributes)+len(m.MessageAttributes), 0)

	m = f.expectFrom(fetchInput{
		MessageAttributeNames:       []string{"a.*"},
		MessageSystemAttributeNames: []types.MessageSystemAttributeName{"ApproximateReceiveCount"},
	}, "x")[0]
	equal(t, m.Attributes, attrs{"ApproximateReceiveCount": "2"})
	equal(t, m.MessageAttributes, values{"a.x": all["a.x"]})
	equal(t, *m.MD5OfMessageAttributes, "7f9528e9e10c7023d623caab2a94c414")

	m = f.expect("x")[0]
	equal(t, m.MessageAttributes, all)
	equal(t, m.MD5OfMessageAttributes, sent.MD5OfMessageAttributes)
}

func TestSystemAttributes(t *testing.T) {
	inBubble(t, "q", nil, func(f fixture) {
		const trace = "Root=1-5759e988-bd862e3fe1be46a994272793;Sampled=1"
		millis := func() string { return strconv.FormatInt(time.Now().UnixMilli(), 10) }
		system := types.MessageSystemAttributeValue{DataType: new("String"), StringValue: new(trace)}
		in := sendInput{MessageBody: new("x"), MessageGroupId: new("tenant")}

		in.MessageSystemAttributes = map[string]types.MessageSystemAttributeValue{"SenderId": system}
		_, err := f.send(in)
		hasCode(f, err, invalidValue)

		in.MessageSystemAttributes = map[string]types.MessageSystemAttributeValue{"AWSTraceHeader": system}
		f.mustSend(in)
		sentAt := millis()
		time.Sleep(time.Second)
		equal(f, f.expect("x")[0].Attributes, attrs{
			"SenderId":                         "123456789012",
			"SentTimestamp":                    sentAt,
			"ApproximateFirstReceiveTimestamp": millis(),
			"ApproximateReceiveCount":          "1",
			"MessageGroupId":                   "tenant",
			"AWSTraceHeader":                   trace,
		})
	})
}

func TestDelay(t *testing.T) {
	inBubble(t, "q", attrs{"DelaySeconds": "10"}, func(f fixture) {
		f.mustSend(sendInput{MessageBody: new("default")})
		f.mustSend(sendInput{MessageBody: new("own"), DelaySeconds: 3})
		f.hasDepth(sqstest.Depth{Delayed: 2})
		f.expectAfter(3*time.Second, "own")
		f.expectAfter(7*time.Second, "default")
	})
}
