package sqstest_test

import (
	"context"
	"fmt"
	"log"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/sqstream/sqstream/sqstest"
)

func Example() {
	ctx := context.Background()
	srv := sqstest.NewServer()
	url := srv.CreateQueue("orders", nil)
	srv.Put(url, sqstest.Message{Body: "first"}, sqstest.Message{Body: "second"})

	client := srv.Client()
	out, err := client.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{QueueUrl: &url})
	if err != nil {
		log.Fatal(err)
	}
	m := out.Messages[0]
	fmt.Printf("received %s: %+v\n", *m.Body, srv.Depth(url))

	_, err = client.DeleteMessage(ctx, &sqs.DeleteMessageInput{QueueUrl: &url, ReceiptHandle: m.ReceiptHandle})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("left:", srv.Messages(url)[0].Body)
	fmt.Println("billed:", srv.Usage().Billed)
	// Output:
	// received first: {Visible:1 InFlight:1 Delayed:0 Polls:0}
	// left: second
	// billed: 2
}

func ExampleServer_Inject() {
	srv := sqstest.NewServer()
	url := srv.CreateQueue("orders", nil)
	remove := srv.Inject(func(r sqstest.Request) sqstest.Fault {
		failed := map[int]*sqstest.Error{}
		for i, e := range r.Entries {
			if e.Body == "unlucky" {
				failed[i] = sqstest.ErrInternal
			}
		}
		return sqstest.Fault{FailEntries: failed}
	})
	defer remove()

	out, err := srv.Client().SendMessageBatch(context.Background(), &sqs.SendMessageBatchInput{
		QueueUrl: &url,
		Entries: []types.SendMessageBatchRequestEntry{
			{Id: new("a"), MessageBody: new("lucky")},
			{Id: new("b"), MessageBody: new("unlucky")},
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("sent:", *out.Successful[0].Id)
	fmt.Println("failed:", *out.Failed[0].Id, *out.Failed[0].Code)
	// Output:
	// sent: a
	// failed: b InternalError
}
