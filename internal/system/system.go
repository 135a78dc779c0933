// Package system reads a message's system attributes.
package system

import (
	"strconv"
	"time"

	"github.com/sqstream/sqstream"
)

// Fill sets the fields of meta that come from system attributes.
func Fill(meta *sqstream.Metadata, attributes map[string]string) {
	for name, value := range attributes {
		switch name {
		case "ApproximateReceiveCount":
			meta.ReceiveCount, _ = strconv.Atoi(value)
		case "SentTimestamp":
			if ms, err := strconv.ParseInt(value, 10, 64); err == nil {
				meta.SentAt = time.UnixMilli(ms)
			}
		case "MessageGroupId":
			meta.GroupID = value
		case "MessageDeduplicationId":
			meta.DedupID = value
		case "SequenceNumber":
			meta.SequenceNumber = value
		case "AWSTraceHeader":
			meta.TraceHeader = value
		case "DeadLetterQueueSourceArn":
			meta.DeadLetterSource = value
		}
	}
}
