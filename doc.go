// Package sqstream is the vocabulary of a typed stream library for Amazon SQS:
// codecs, messages and errors. It does not import the AWS SDK. Programs start
// at [github.com/sqstream/sqstream/highlevel.New].
//
// # Outcomes
//
// A [Handler]'s return value and the argument of [Message.Done] mean the same:
//
//   - nil deletes the message.
//   - An error or a panic is reported, and the message returns after a backoff.
//     The queue's redrive policy ends the retries.
//   - [RetryAfter] chooses the delay.
//   - [Permanent] moves the message to the dead-letter queue. Without such a
//     queue it counts as a plain error.
//   - Joined errors are permanent only if each of them is. Otherwise the
//     message returns after the longest of their delays.
//
// SQS delivers at least once, so handlers should be safe to repeat.
package sqstream
