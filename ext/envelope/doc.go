// Package envelope reads the messages that SNS, EventBridge and S3 put on a
// queue.
//
// [SNS] and [EventBridge] wrap a codec and yield what is inside the envelope;
// [SNSNotification] and [EventBridgeEvent] keep the envelope's own fields too.
// [S3] reads bucket notifications. They nest in the order in which the envelopes
// come off: SNS(EventBridge(inner)) reads events that passed through a topic, and
// SNS(S3()) reads bucket notifications that did.
//
// A body in another envelope than the one expected is an error that matches
// [ErrWrongEnvelope] and says what was found. This package's error texts never
// quote the body. Whatever a codec encodes, it decodes again.
package envelope
