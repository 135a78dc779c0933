package sqstest

// send serves SendMessage and SendMessageBatch.
func (s *Server) send(c *call) (reply, *Error) {
	q := c.queue
	errs := c.injectedErrors()
	drafts := make([]draft, len(c.Entries))
	for i := range c.Entries {
		e := &c.Entries[i]
		if err := q.checkIDsPresent(e); err != nil && c.op.batch {
			return nil, badRequest("InvalidParameterValue", err.Message)
		}
		if errs[i] == nil {
			drafts[i], errs[i] = q.draft(e, c.traceHeader)
		}
	}

	results := make([]accepted, len(drafts))
	s.update(q, func(now instant) {
		for i, d := range drafts {
			if errs[i] == nil {
				results[i] = q.accept(d.message, d.delay, now)
			}
		}
	})

	return c.entryReply(errs, func(dst []byte, i int) []byte {
		dst = appendField(dst, "MessageId", results[i].id)
		dst = appendField(dst, "MD5OfMessageBody", drafts[i].bodyMD5)
		dst = appendField(dst, "MD5OfMessageAttributes", drafts[i].sentAttributesMD5)
		dst = appendField(dst, "MD5OfMessageSystemAttributes", drafts[i].systemAttributesMD5)
		if q.fifo {
			dst = appendNumberField(dst, "SequenceNumber", sequenceNumber(results[i].seq))
		}
		return dst
	})
}
