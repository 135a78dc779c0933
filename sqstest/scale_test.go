package sqstest_test

import (
	"fmt"
	"net/http/httptest"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sqstream/sqstream/sqstest"
)

// A churn passes messages through a queue without the SDK, whose cost would
// hide the server's.
type churn struct {
	fixture
	groups, sent int
}

func (c *churn) next() sqstest.Message {
	c.sent++
	m := sqstest.Message{Body: strings.Repeat("x", 256)}
	if c.groups > 0 {
		m.GroupID, m.DedupID = strconv.Itoa(c.sent/10%c.groups), strconv.Itoa(c.sent)
	}
	return m
}

func (c *churn) call(action, parameters string) string {
	w := post(c.srv, action, `{"QueueUrl":"`+c.url+`",`+parameters+`}`)
	if w.Code != 200 {
		c.Fatal(w.Body)
	}
	return w.Body.String()
}

// cycle sends, receives and deletes ten messages, in three calls.
func (c *churn) cycle() {
	var sends, deletes []string
	for i := range 10 {
		m, ids := c.next(), ""
		if c.groups > 0 {
			ids = `,"MessageGroupId":"` + m.GroupID + `","MessageDeduplicationId":"` + m.DedupID + `"`
		}
		sends = append(sends, `{"Id":"`+strconv.Itoa(i)+`","MessageBody":"`+m.Body+`"`+ids+`}`)
	}
	c.call("SendMessageBatch", `"Entries":[`+strings.Join(sends, ",")+`]`)
	received := c.call("ReceiveMessage", `"MaxNumberOfMessages":10,"AttributeNames":["All"],"ReceiveRequestAttemptId":"`+strconv.Itoa(c.sent)+`"`)
	for i, rest := range strings.Split(received, `"ReceiptHandle":"`)[1:] {
		handle, _, _ := strings.Cut(rest, `"`)
		deletes = append(deletes, `{"Id":"`+strconv.Itoa(i)+`","ReceiptHandle":"`+handle+`"}`)
	}
	c.call("DeleteMessageBatch", `"Entries":[`+strings.Join(deletes, ",")+`]`)
}

func TestMemoryStaysFlat(t *testing.T) {
	inBubble(t, "q.fifo", nil, func(f fixture) {
		c := &churn{fixture: f, groups: 1 << 30}
		heapAfter := func(cycles int) int64 {
			for range cycles {
				c.cycle()
				time.Sleep(10 * time.Second)
			}
			var stats runtime.MemStats
			runtime.GC()
			runtime.GC() // the second empties the buffer pool
			runtime.ReadMemStats(&stats)
			return int64(stats.HeapAlloc)
		}
		before := heapAfter(100)
		if grown := heapAfter(2000) - before; grown > 200<<10 {
			f.Fatalf("the heap grew by %d bytes over 20,000 messages", grown)
		}
		f.hasDepth(sqstest.Depth{})
	})
}

// BenchmarkBacklog shows that the cost of a call does not depend on the backlog.
func BenchmarkBacklog(b *testing.B) {
	for _, queue := range []struct {
		name   string
		groups int
	}{{"standard", 0}, {"groups.fifo", 10_000}} {
		for _, backlog := range []int{1000, 1_000_000} {
			b.Run(fmt.Sprintf("%s/%d", queue.name, backlog), func(b *testing.B) {
				c := &churn{fixture: newFixture(b, queue.name, nil), groups: queue.groups}
				for range backlog {
					c.srv.Put(c.url, c.next())
				}
				runtime.GC()
				for b.Loop() {
					c.cycle()
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(3*b.N), "ns/call")
			})
		}
	}
}

// BenchmarkRoundTrip shows how close a call over loopback comes to the latency asked for.
func BenchmarkRoundTrip(b *testing.B) {
	for _, latency := range []time.Duration{0, time.Millisecond, 10 * time.Millisecond} {
		b.Run(latency.String(), func(b *testing.B) {
			f := newFixture(b, "q", nil, sqstest.WithLatency(latency))
			f = f.overLoopback(httptest.NewServer(f.srv))
			for b.Loop() {
				f.expect("")
			}
		})
	}
}
