package sqstest

import "time"

// A poll is one receive. While it waits it is a record in its queue and not a
// goroutine, so it outlives a caller that has gone.
type poll struct {
	limit       int
	visibility  time.Duration
	attemptID   string
	duplicate   bool
	requestedAt instant

	deliveries []delivery

	// Set only on a poll that had to wait.
	turn    place[poll]
	timeout *time.Timer
	done    chan struct{}
}

// wait keeps p open until it gets messages or d has passed.
func (q *queue) wait(p *poll, d time.Duration) {
	p.done = make(chan struct{})
	q.polls.add(&p.turn, p, int64(p.requestedAt))
	p.timeout = time.AfterFunc(d, func() {
		q.server.update(q, func(now instant) {
			if p.turn.line != nil {
				q.fill(p, now) // an earlier poll with its attempt id may have been served
				p.finish()
			}
		})
	})
}

func (p *poll) finish() {
	p.turn.leave()
	p.timeout.Stop()
	close(p.done)
}

// settle brings q up to now and serves its polls, oldest first.
func (q *queue) settle(now instant) {
	q.advance(now)
	for p := q.polls.first(); p != nil && q.fill(p, now); p = q.polls.first() {
		p.finish()
	}
	q.setAlarm(now)
}

// setAlarm schedules a settle for when time alone could next free a message.
// With no poll waiting nobody can tell, and the next request catches up.
func (q *queue) setAlarm(now instant) {
	next := q.hidden.first()
	if next == nil || q.polls.size == 0 {
		if q.alarm != nil {
			q.alarm.Stop()
		}
		return
	}
	// Retention counts too: it can remove the message that blocks a group.
	at := min(instant(next.turn.key), q.byAge.first().sentAt+q.settings.Load().retention)
	if q.alarm == nil {
		q.alarm = time.AfterFunc(at-now, func() { q.server.update(q, func(instant) {}) })
	} else {
		q.alarm.Reset(at - now)
	}
}
