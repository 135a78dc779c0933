package sqstest

const maxVisibilitySeconds = 43_200

// deleteMessages serves DeleteMessage and DeleteMessageBatch.
func (s *Server) deleteMessages(c *call) (reply, *Error) {
	return s.eachHandle(c, func(_ *entry, m *message, now instant) *Error {
		if m != nil {
			c.queue.record(Deleted, m, 0, now)
			c.queue.remove(m)
		}
		return nil
	})
}

// changeVisibility serves ChangeMessageVisibility and its batch form.
func (s *Server) changeVisibility(c *call) (reply, *Error) {
	return s.eachHandle(c, func(e *entry, m *message, now instant) *Error {
		timeout, err := secondsParameter("VisibilityTimeout", e.VisibilityTimeout, maxVisibilitySeconds, 0)
		switch {
		case e.VisibilityTimeout == nil:
			return missingParameter("VisibilityTimeout")
		case err != nil:
			return err
		case m == nil:
			return errMessageGone
		// Reaching the cap is refused too: on SQS some time has always passed.
		case now+timeout >= m.requestedAt+seconds(maxVisibilitySeconds):
			return invalidParameter("VisibilityTimeout", "Total VisibilityTimeout for the message is beyond the limit [43200 seconds]")
		}
		m.changed = true
		c.queue.hide(m, inFlight, now+timeout)
		c.queue.record(VisibilityChanged, m, timeout, now)
		return nil
	})
}

// eachHandle applies act to the entries whose handles are good. The message is
// nil if it has left the queue.
func (s *Server) eachHandle(c *call, act func(e *entry, m *message, now instant) *Error) (reply, *Error) {
	errs := c.injectedErrors()
	s.update(c.queue, func(now instant) {
		for i := range c.Entries {
			if errs[i] != nil {
				continue
			}
			e := &c.Entries[i]
			m, err := c.queue.resolve(e.ReceiptHandle)
			if err == nil {
				err = act(e, m, now)
			}
			errs[i] = err
		}
	})
	return c.entryReply(errs, func(dst []byte, _ int) []byte { return dst })
}
