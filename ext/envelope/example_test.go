package envelope_test

import (
	"fmt"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/ext/envelope"
)

type Order struct{ Number int }

func ExampleSNS() {
	codec := envelope.SNS(sqstream.JSON[Order]())

	fmt.Println(codec.Decode(`{"Type":"Notification","TopicArn":"arn:aws:sns:eu-west-1:111122223333:orders","Message":"{\"Number\":7}"}`))
	fmt.Println(codec.Decode(`{"Number":8}`)) // raw delivery
	// Output:
	// {7} <nil>
	// {8} <nil>
}

func ExampleEventBridgeEvent() {
	codec := envelope.EventBridgeEvent(sqstream.JSON[Order]())

	event, err := codec.Decode(`{"version":"0","source":"shop","detail-type":"OrderPlaced","detail":{"Number":7}}`)
	fmt.Println(event.Source, event.DetailType, event.Detail.Number, err)
	// Output: shop OrderPlaced 7 <nil>
}

func ExampleS3() {
	event, err := envelope.S3().Decode(`{"Records":[{"eventSource":"aws:s3","eventName":"ObjectCreated:Put",
		"s3":{"bucket":{"name":"uploads"},"object":{"key":"scans/tax+return.pdf"}}}]}`)
	if err != nil {
		fmt.Println(err)
	}
	for _, r := range event.Records {
		fmt.Println(r.EventName, r.Bucket, r.Key)
	}
	// Output: ObjectCreated:Put uploads scans/tax return.pdf
}
