// Package stream builds pipelines over channels of messages. Each stage carries
// a message's settlement along, so the source message is acked only when the
// last stage has succeeded. The package knows nothing of SQS: any channel of
// messages made by [sqstream.NewMessage] will do.
//
// # Rules for every stage
//
// Blocking. A stage that returns a channel returns at once. The channel is
// unbuffered, and the stage closes it when its input has closed and its work is
// done. Read it to the end, and settle what you take from it. [ForEach] and
// [ForEachBatch] do both, and block meanwhile. A stage reads only when it has a
// free worker, so a slow stage slows the source.
//
// Cancelling. Stages take no context: stop the source, and the pipeline drains.
// A message whose own context has ended is neither started nor passed on, but
// settled with [context.Cause].
//
// Acks. Settling a stage's output settles the input that it came from. An
// error, a panic or [runtime.Goexit] in a stage's function settles that message
// or batch with an error, and the stage goes on. The function may also settle a
// message itself. A settled message goes no further.
//
// Order. One worker keeps the input's order, and several do not. A source that
// hands over a FIFO group's next message only after the one before it has
// succeeded, as the client's Reads does, keeps each group in order through any
// pipeline. That does not extend to the parts of one [Split] message.
//
// Metadata. Outputs keep their input's context and metadata. They share its
// attribute map, so treat that as read-only.
//
// A stage panics when it is called with workers or size below 1.
package stream
