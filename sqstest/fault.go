package sqstest

import (
	"slices"
	"time"
)

// Request describes a call to the function given to [Server.Inject].
type Request struct {
	Action string // such as "ReceiveMessage"
	Queue  string // the queue's name

	// Entries are the messages of a send, a delete or a visibility change.
	// A single-message call has one.
	Entries []Entry

	// The parameters of a receive, zero where the caller left them out.
	WaitTime, VisibilityTimeout time.Duration
	MaxMessages                 int
	AttemptID                   string
}

// Entry is one message of a [Request]. In a send, it has no MessageID yet. In
// a delete or a visibility change, it describes the receipt handle's message
// if that still exists.
type Entry struct {
	MessageID, Body, GroupID, DedupID string
	VisibilityTimeout                 time.Duration // of a visibility change
}

// Fault says what goes wrong with one request. The zero Fault lets it through.
// A request whose caller gives up during Delay still takes effect.
type Fault struct {
	Delay      time.Duration // before the request takes effect
	ReplyDelay time.Duration // after it took effect
	Err        *Error        // the call fails with this and has no effect
	Hang       bool          // no effect, and never answered
	LoseReply  bool          // takes effect, then the connection breaks

	// FailEntries fails batch entries, by index, under HTTP 200; they have no
	// effect. Index 0 of a single-message call fails the call.
	FailEntries map[int]*Error

	// Duplicate, on a standard queue's receive, has the next receives deliver
	// the returned messages once more, even if they are deleted meanwhile.
	Duplicate bool
}

func (f Fault) isZero() bool {
	return f.Delay == 0 && f.ReplyDelay == 0 && f.Err == nil &&
		!f.Hang && !f.LoseReply && len(f.FailEntries) == 0 && !f.Duplicate
}

type injector struct{ decide func(Request) Fault }

// Inject has f decide the fate of each request, the SDK's retries included,
// until remove is called.
//
// f sees a request on arrival, before any latency. It runs with no lock held,
// so it may block or call the server's methods, and it may run concurrently.
// With several functions, all see the request, and the first Fault that is not
// zero wins.
func (s *Server) Inject(f func(Request) Fault) (remove func()) {
	if f == nil {
		panic("sqstest: Inject: the function is nil")
	}
	added := &injector{f}
	s.editInjectors(func(list []*injector) []*injector { return append(list, added) })
	return func() {
		s.editInjectors(func(list []*injector) []*injector {
			return slices.DeleteFunc(list, func(in *injector) bool { return in == added })
		})
	}
}

// editInjectors edits a copy, so that requests read the list without a lock.
func (s *Server) editInjectors(edit func([]*injector) []*injector) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.injectors.Store(new(edit(slices.Clone(orZero(s.injectors.Load())))))
}

func (s *Server) faultFor(c *call) (fault Fault) {
	injectors := orZero(s.injectors.Load())
	if len(injectors) == 0 {
		return fault
	}
	request := s.describe(c)
	for _, in := range injectors {
		if f := in.decide(request); fault.isZero() {
			fault = f
		}
	}
	return fault
}

func (s *Server) describe(c *call) Request {
	r := Request{
		Action:      c.action,
		Queue:       c.QueueName,
		WaitTime:    seconds(orZero(c.WaitTimeSeconds)),
		MaxMessages: int(orZero(c.MaxNumberOfMessages)),
		AttemptID:   c.AttemptID,
	}
	if !c.op.single {
		r.VisibilityTimeout = seconds(orZero(c.VisibilityTimeout))
	}
	for _, e := range c.Entries {
		described := Entry{Body: e.MessageBody, GroupID: orZero(e.GroupID), DedupID: orZero(e.DedupID)}
		if m := s.contentOf(c.QueueName, e.ReceiptHandle); m != nil {
			described = Entry{MessageID: m.id, Body: m.body(), GroupID: m.groupID, DedupID: m.dedupID}
		}
		described.VisibilityTimeout = seconds(orZero(e.VisibilityTimeout))
		r.Entries = append(r.Entries, described)
	}
	return r
}

// contentOf returns the message that a receipt handle names, expired or not.
func (s *Server) contentOf(queueName, receiptHandle string) *content {
	s.mu.Lock()
	defer s.mu.Unlock()
	if q := s.queues[queueName]; q != nil && receiptHandle != "" {
		if m, _ := q.resolve(receiptHandle); m != nil {
			return m.content
		}
	}
	return nil
}
