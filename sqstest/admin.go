package sqstest

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	fifoSuffix = ".fifo"
	maxListed  = 1000

	// queueCooldown is the wait between two purges, and before a deleted
	// queue's name can be used again.
	queueCooldown = time.Minute
)

func isFIFO(name string) bool { return strings.HasSuffix(name, fifoSuffix) }

func queueARN(name string) string { return "arn:aws:sqs:" + region + ":" + account + ":" + name }

func urlOf(origin, name string) string { return origin + "/" + account + "/" + name }

func nameOf(queueURL string) string { return queueURL[strings.LastIndexByte(queueURL, '/')+1:] }

// addQueue creates a queue, unless it exists with the same attributes.
func (s *Server) addQueue(name string, attributes map[string]string) *Error {
	if len(name) > maxNameLength || !legalName(strings.TrimSuffix(name, fifoSuffix)) {
		return invalidParameter("QueueName", "Can only include alphanumeric characters, hyphens, or underscores. 1 to 80 in length")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, ok := s.deleted.get(name, s.now()); ok {
		return badRequest(legacyPrefix+"QueueDeletedRecently",
			"You must wait 60 seconds after deleting a queue before you can create another with the same name.")
	}
	set, err := s.changeSettings(name, defaultSettings(isFIFO(name)), attributes)
	if err != nil {
		return err
	}
	existing := s.queues[name]
	if existing == nil {
		s.queues[name] = newQueue(s, name, set)
		return nil
	}
	for attribute := range attributes {
		if set.attributes[attribute] != existing.settings.Load().attributes[attribute] {
			return badRequest("QueueAlreadyExists", "A queue already exists with the same name and a different value for attribute "+attribute)
		}
	}
	return nil
}

func (s *Server) createQueue(c *call) (reply, *Error) {
	if isFIFO(c.QueueName) != strings.EqualFold(c.Attributes["FifoQueue"], "true") {
		return nil, invalidParameter("QueueName", "The name must end with .fifo if, and only if, the attribute FifoQueue is true")
	}
	return c.appendQueueURL, s.addQueue(c.QueueName, c.Attributes)
}

func (s *Server) getQueueURL(c *call) (reply, *Error) {
	_, err := s.queueNamed(c.QueueName)
	return c.appendQueueURL, err
}

func (c *call) appendQueueURL(dst []byte) []byte {
	return appendField(dst, "QueueUrl", urlOf(c.origin, c.QueueName))
}

func (s *Server) deleteQueue(c *call) (reply, *Error) {
	q := c.queue
	s.update(q, func(now instant) {
		delete(s.queues, q.name)
		s.deleted.put(q.name, struct{}{}, now)
		q.purge()
		for p := q.polls.first(); p != nil; p = q.polls.first() {
			p.finish()
		}
	})
	return nil, nil
}

func (s *Server) purgeQueue(c *call) (_ reply, err *Error) {
	q := c.queue
	s.update(q, func(now instant) {
		if now < q.purgeAfter {
			err = &Error{legacyPrefix + "PurgeQueueInProgress",
				"Only one PurgeQueue operation on " + q.name + " is allowed every 60 seconds.", http.StatusForbidden}
			return
		}
		q.purgeAfter = now + queueCooldown
		q.purge()
	})
	return nil, err
}

func (s *Server) listQueues(c *call) (reply, *Error) {
	limit := maxListed
	if c.MaxResults != nil {
		limit = int(*c.MaxResults)
	}
	if err := checkRange("MaxResults", limit, 1, maxListed); err != nil {
		return nil, err
	}
	s.mu.Lock()
	names := slices.Collect(maps.Keys(s.queues))
	s.mu.Unlock()
	names = slices.DeleteFunc(names, func(name string) bool {
		return !strings.HasPrefix(name, c.QueueNamePrefix) || name < c.NextToken
	})
	if len(names) == 0 {
		return nil, nil
	}
	slices.Sort(names)

	return func(dst []byte) []byte {
		dst = append(dst, `"QueueUrls":[`...)
		for _, name := range names[:min(limit, len(names))] {
			dst = appendString(appendComma(dst), urlOf(c.origin, name))
		}
		dst = append(dst, ']')
		if c.MaxResults != nil && len(names) > limit {
			dst = appendField(dst, "NextToken", names[limit])
		}
		return dst
	}, nil
}

func (s *Server) setQueueAttributes(c *call) (_ reply, err *Error) {
	q := c.queue
	s.update(q, func(instant) {
		var set *settings
		if set, err = s.changeSettings(q.name, q.settings.Load(), c.Attributes); err == nil {
			q.settings.Store(set)
		}
	})
	return nil, err
}

func (s *Server) getQueueAttributes(c *call) (reply, *Error) {
	q, set := c.queue, c.queue.settings.Load()
	depth := s.depthOf(q)
	attributes := map[string]string{
		"QueueArn":                              queueARN(q.name),
		"ApproximateNumberOfMessages":           strconv.Itoa(depth.Visible),
		"ApproximateNumberOfMessagesNotVisible": strconv.Itoa(depth.InFlight),
		"ApproximateNumberOfMessagesDelayed":    strconv.Itoa(depth.Delayed),
		"CreatedTimestamp":                      strconv.FormatInt(s.wallTime(q.createdAt).Unix(), 10),
		"LastModifiedTimestamp":                 strconv.FormatInt(s.wallTime(set.modifiedAt).Unix(), 10),
	}
	maps.Copy(attributes, set.attributes)
	for _, name := range c.AttributeNames {
		if name != "All" && attributes[name] == "" {
			if _, err := ruleFor(name, q.fifo); err != nil {
				return nil, err
			}
		}
	}
	if !slices.Contains(c.AttributeNames, "All") {
		maps.DeleteFunc(attributes, func(name, _ string) bool { return !slices.Contains(c.AttributeNames, name) })
	}
	if len(attributes) == 0 {
		return nil, nil
	}
	return func(dst []byte) []byte {
		dst = append(dst, `"Attributes":{`...)
		for _, name := range slices.Sorted(maps.Keys(attributes)) {
			dst = appendField(dst, name, attributes[name])
		}
		return append(dst, '}')
	}, nil
}
