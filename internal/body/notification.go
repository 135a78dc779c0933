package body

import (
	"strings"

	"github.com/go-json-experiment/json"
)

// IsNotification reports whether s is the envelope that SNS puts around a message,
// or around a notice of its own.
func IsNotification(s string) bool {
	if !strings.Contains(s, `TopicArn"`) {
		return false
	}
	var n struct {
		Type, TopicArn string
		Message        *string
	}
	return json.Unmarshal([]byte(s), &n) == nil && n.TopicArn != "" && n.Message != nil &&
		(n.Type == "Notification" || n.Type == "SubscriptionConfirmation" || n.Type == "UnsubscribeConfirmation")
}
