package sqstream

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
)

var notificationKeys = []string{
	"Type", "MessageId", "TopicArn", "Subject", "Message", "MessageAttributes", "Timestamp",
	"SequenceNumber", "SignatureVersion", "Signature", "SigningCertURL", "UnsubscribeURL",
}

// modelsNotification reports whether t is meant to hold an SNS notification: it
// takes any JSON, or has a TopicArn, or has a Message and nothing but the
// notification's keys as SNS spells them.
func modelsNotification(t reflect.Type) bool {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return t.Kind() == reflect.Map || t.Kind() == reflect.Interface || t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
	}
	hasMessage, hasOthers := false, false
	for _, f := range reflect.VisibleFields(t) {
		tag, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if !f.IsExported() || f.Anonymous || tag == "-" {
			continue
		}
		name := cmp.Or(tag, f.Name)
		if strings.EqualFold(name, "TopicArn") {
			return true
		}
		hasMessage = hasMessage || name == "Message"
		hasOthers = hasOthers || !slices.Contains(notificationKeys, name)
	}
	return hasMessage && !hasOthers
}
