package lowlevel

import (
	"bytes"
	"context"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"github.com/aws/smithy-go/transport/http/protocol/awsjson"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// leanProtocol is the SDK's JSON protocol, but for how sends and deletes are written.
// The SDK grows a new buffer for each, which makes four times its size in garbage.
// Signing, retries and the caller's middleware see no difference.
type leanProtocol struct{ *awsjson.Protocol }

// useLeanProtocol is a per-call option.
func useLeanProtocol(o *sqs.Options) {
	if p, ok := o.Protocol.(*awsjson.Protocol); ok {
		o.Protocol = leanProtocol{p}
	}
}

// The fields of these two inputs are named as on the wire, and none needs a zero sent.
var asTheSDKDoes = json.JoinOptions(json.OmitZeroStructFields(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

func (p leanProtocol) SerializeRequest(ctx context.Context, schema *smithy.OperationSchema, in smithy.Serializable, req *smithyhttp.Request) error {
	switch in.(type) {
	case *sqs.SendMessageBatchInput, *sqs.DeleteMessageBatchInput:
	default:
		return p.Protocol.SerializeRequest(ctx, schema, in, req)
	}
	body, err := json.Marshal(in, asTheSDKDoes)
	if err != nil {
		return &smithy.SerializationError{Err: err}
	}
	// For an operation without input, the SDK sets the headers and little else.
	headersOnly := *schema
	headersOnly.Input = nil
	if err := p.Protocol.SerializeRequest(ctx, &headersOnly, in, req); err != nil {
		return err
	}
	withBody, err := req.SetStream(bytes.NewReader(body))
	if err == nil {
		*req = *withBody
	}
	return err
}
