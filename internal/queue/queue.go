// Package queue knows one queue: its URL, and the settings that SQS has for it.
package queue

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/sqstream/sqstream/internal/fault"
	"github.com/sqstream/sqstream/lowlevel"
)

const (
	// MaxMessageSize is SQS's limit on a message, and on a whole batch.
	MaxMessageSize = 1 << 20
	// MinMessageSize is the lowest limit that a queue can set for itself.
	MinMessageSize = 1 << 10

	// patience is how long work waits for the first look-up before it goes ahead
	// on the defaults.
	patience = 2 * time.Second
	// A look-up is repeated, when its result is next wanted, after these times.
	retryAfter   = 5 * time.Second
	refreshAfter = 15 * time.Minute
)

// Settings are a queue's attributes, or safe defaults while they are unreadable.
type Settings struct {
	Known          bool
	Visibility     time.Duration
	MaxMessageSize int
	ContentDedup   bool
	// DeadLetterURL and MaxReceiveCount are zero without a redrive policy.
	DeadLetterURL   string
	MaxReceiveCount int
	// Backlog is the visible messages at time At; RoundTrip is what asking took.
	Backlog   int
	At        time.Time
	RoundTrip time.Duration
}

var defaults = Settings{Visibility: 30 * time.Second, MaxMessageSize: MaxMessageSize}

// Queue is one queue, reached through API. It is safe for concurrent use.
type Queue struct {
	API  *lowlevel.Client
	URL  string
	FIFO bool

	ctx     context.Context
	lookups sync.WaitGroup

	mu       sync.Mutex
	settings Settings
	due      time.Time     // of the next look-up
	first    chan struct{} // closed when the first look-up has ended
	waitTill time.Time     // for the first look-up
}

var queuePath = regexp.MustCompile(`/[\w-]{1,80}(\.fifo)?$`)

// CheckURL says what is wrong with a queue URL, if anything.
func CheckURL(queueURL string) error {
	u, err := url.Parse(queueURL)
	if err == nil && (u.Scheme == "https" || u.Scheme == "http") && u.Host != "" && queuePath.MatchString(u.Path) && strings.HasSuffix(queueURL, u.Path) {
		return nil
	}
	what := "is not a queue URL"
	if strings.HasPrefix(queueURL, "arn:") {
		what = "is an ARN, not a queue URL"
	} else if queuePath.FindString("/"+queueURL) == "/"+queueURL {
		what = "is a queue name, not a queue URL"
	}
	return fmt.Errorf("%q %s: pass one such as https://sqs.REGION.amazonaws.com/ACCOUNT/NAME, which lowlevel's GetQueueURL finds from a name", queueURL, what)
}

// New returns the queue at a URL that has passed [CheckURL]. Ending ctx abandons
// its look-ups.
func New(ctx context.Context, api *lowlevel.Client, queueURL string) *Queue {
	return &Queue{API: api, URL: queueURL, FIFO: strings.HasSuffix(queueURL, ".fifo"), ctx: ctx, settings: defaults}
}

// Settings returns what is known now, and starts a look-up if one is due.
func (q *Queue) Settings() Settings {
	q.mu.Lock()
	defer q.mu.Unlock()
	if now := time.Now(); !now.Before(q.due) && q.ctx.Err() == nil {
		q.due = now.Add(fault.RequestTimeout + retryAfter)
		done := make(chan struct{})
		if q.first == nil {
			q.first, q.waitTill = done, now.Add(patience)
		}
		q.lookups.Go(func() {
			defer close(done)
			q.lookUp()
		})
	}
	return q.settings
}

// AwaitSettings is like Settings, but gives the first look-up a moment to end.
func (q *Queue) AwaitSettings(ctx context.Context) Settings {
	if s := q.Settings(); s.Known {
		return s
	}
	q.mu.Lock()
	first, waitTill := q.first, q.waitTill
	q.mu.Unlock()
	ctx, cancel := context.WithDeadline(ctx, waitTill)
	defer cancel()
	select {
	case <-first:
	case <-ctx.Done():
	}
	return q.Settings()
}

// Wait waits for look-ups to end, once New's context has.
func (q *Queue) Wait() {
	q.mu.Lock() // No look-up starts after this.
	q.due = time.Now().Add(refreshAfter)
	q.mu.Unlock()
	q.lookups.Wait()
}

// lookUp does not report its failure: a role need not be able to read settings,
// and any other fault also shows in the requests that matter.
func (q *Queue) lookUp() {
	ctx, cancel := context.WithTimeout(q.ctx, fault.RequestTimeout)
	defer cancel()
	start := time.Now()
	attributes, err := q.API.GetQueueAttributes(ctx, q.URL)
	now := time.Now()

	q.mu.Lock()
	defer q.mu.Unlock()
	q.due = now.Add(refreshAfter)
	if err == nil {
		q.settings = q.parse(attributes)
		q.settings.At, q.settings.RoundTrip = now, now.Sub(start)
	} else if !fault.Denied(err) {
		q.due = now.Add(retryAfter)
	}
}

func (q *Queue) parse(attributes map[string]string) Settings {
	number := func(s string) int {
		n, _ := strconv.Atoi(s)
		return n
	}
	s := Settings{
		Known:          true,
		Visibility:     cmp.Or(time.Duration(number(attributes["VisibilityTimeout"]))*time.Second, defaults.Visibility),
		MaxMessageSize: cmp.Or(number(attributes["MaximumMessageSize"]), defaults.MaxMessageSize),
		ContentDedup:   attributes["ContentBasedDeduplication"] == "true",
		Backlog:        number(attributes["ApproximateNumberOfMessages"]),
	}
	var policy struct {
		DeadLetterTargetArn string
		MaxReceiveCount     json.Number
	}
	if json.Unmarshal([]byte(attributes["RedrivePolicy"]), &policy) == nil && policy.DeadLetterTargetArn != "" {
		// A redrive target shares the queue's account and region, so its URL differs
		// only in the name, and finding it needs no further permission.
		name := policy.DeadLetterTargetArn[strings.LastIndexByte(policy.DeadLetterTargetArn, ':')+1:]
		s.DeadLetterURL = q.URL[:strings.LastIndexByte(q.URL, '/')+1] + name
		s.MaxReceiveCount = number(policy.MaxReceiveCount.String())
	}
	return s
}
