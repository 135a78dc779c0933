package lowlevel_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/lowlevel"
	"github.com/sqstream/sqstream/sqstest"
)

func Example() {
	ctx := context.Background()
	client := lowlevel.New(sqstest.NewServer().Client()) // On AWS: sqs.NewFromConfig(cfg).
	defer client.Close()

	url, err := client.CreateQueue(ctx, "orders", nil)
	if err != nil {
		log.Fatal(err)
	}
	if _, err := client.SendMessage(ctx, url, sqstream.Outgoing[string]{Body: "tea"}); err != nil {
		log.Fatal(err)
	}
	msgs, err := client.ReceiveMessage(ctx, url, lowlevel.Receive{WaitTime: 20 * time.Second})
	if err != nil {
		log.Fatal(err)
	}
	for _, m := range msgs {
		fmt.Println(m.RawBody)
		if err := client.DeleteMessage(ctx, url, m.ReceiptHandle); err != nil {
			log.Fatal(err)
		}
	}
	// Output: tea
}

func ExampleClient_SendMessageBatch() {
	srv := sqstest.NewServer()
	url := srv.CreateQueue("orders", nil)
	client := lowlevel.New(srv.Client())
	defer client.Close()

	// The call succeeds although SQS refuses the second body.
	results, err := client.SendMessageBatch(context.Background(), url, []sqstream.Outgoing[string]{{Body: "tea"}, {Body: "\x00"}})
	if err != nil {
		log.Fatal(err)
	}
	for i, sent := range results {
		if refusal, ok := errors.AsType[*lowlevel.EntryError](sent.Err); ok {
			fmt.Println(i, refusal.Code)
		} else {
			fmt.Println(i, "sent")
		}
	}
	// Output:
	// 0 sent
	// 1 InvalidMessageContents
}

func ExampleClient_DeleteMessageBatch() {
	ctx := context.Background()
	srv := sqstest.NewServer()
	url := srv.CreateQueue("orders", nil)
	srv.Put(url, sqstest.Message{Body: "tea"}, sqstest.Message{Body: "coffee"})
	client := lowlevel.New(srv.Client())
	defer client.Close()

	msgs, err := client.ReceiveMessage(ctx, url, lowlevel.Receive{MaxMessages: lowlevel.MaxBatch})
	if err != nil {
		log.Fatal(err)
	}
	var handles []string
	for _, m := range msgs {
		handles = append(handles, m.ReceiptHandle)
	}
	entryErrs, err := client.DeleteMessageBatch(ctx, url, handles)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(entryErrs, len(srv.Messages(url)), "left")
	// Output: [<nil> <nil>] 0 left
}

func ExampleClient_ChangeMessageVisibilityBatch() {
	ctx := context.Background()
	srv := sqstest.NewServer()
	url := srv.CreateQueue("orders", nil)
	srv.Put(url, sqstest.Message{Body: "tea"})
	client := lowlevel.New(srv.Client())
	defer client.Close()

	msgs, err := client.ReceiveMessage(ctx, url, lowlevel.Receive{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("visible:", srv.Depth(url).Visible)

	release := lowlevel.VisibilityChange{ReceiptHandle: msgs[0].ReceiptHandle, Timeout: 0}
	entryErrs, err := client.ChangeMessageVisibilityBatch(ctx, url, []lowlevel.VisibilityChange{release})
	if err := errors.Join(append(entryErrs, err)...); err != nil {
		log.Fatal(err)
	}
	fmt.Println("visible:", srv.Depth(url).Visible)
	// Output:
	// visible: 0
	// visible: 1
}

func ExampleClient_GetQueueAttributes() {
	ctx := context.Background()
	srv := sqstest.NewServer()
	srv.CreateQueue("orders", map[string]string{"VisibilityTimeout": "120"})
	client := lowlevel.New(srv.Client())
	defer client.Close()

	url, err := client.GetQueueURL(ctx, "orders", "")
	if err != nil {
		log.Fatal(err)
	}
	attributes, err := client.GetQueueAttributes(ctx, url)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(attributes["VisibilityTimeout"])
	// Output: 120
}
