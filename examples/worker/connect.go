package main

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/sqstream/sqstream/sqstest"
)

var sampleOrders = []sqstest.Message{
	{Body: `{"id":1,"address":"Dock 4"}`},
	{Body: `{"id":2}`},
	{Body: `{"id":3,"address":"Dock 9"}`},
}

// connect returns an SDK client and its queue. If queueURL is empty, the queue is
// in memory and holds the sample orders.
func connect(ctx context.Context, queueURL string) (*sqs.Client, string, error) {
	if queueURL != "" {
		cfg, err := config.LoadDefaultConfig(ctx)
		return sqs.NewFromConfig(cfg), queueURL, err
	}
	srv := sqstest.NewServer()
	queueURL, _ = srv.CreateQueueWithDeadLetters("orders", 5, nil)
	srv.Put(queueURL, sampleOrders...)
	return srv.Client(), queueURL, nil
}
