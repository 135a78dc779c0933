// Package router dispatches the events of one queue to typed handlers, by type
// and subtype. [Router.Dispatch] is a handler of strings: give it to a client
// made with [sqstream.String].
//
// # Matching
//
// A message's [Key] is read from its body, or as the options say. A part that
// the message lacks is empty. The routes with exactly that key run, and so do
// those with its type and an empty subtype. Matching is case-sensitive.
//
// # Outcomes
//
// All matching handlers run in parallel, each on a message of its own. A
// handler's outcome is its first Done, or else what it returns; a panic or
// [runtime.Goexit] is an error. No handler's outcome disturbs another. The
// message succeeds only if all of them do, and a retry runs all of them again.
//
// When several handlers match, their messages have no receipt handle, so that
// none of them can ack, release or move the message through the client.
package router
