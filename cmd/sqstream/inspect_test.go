package main

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sqstream/sqstream/sqstest"
)

func TestPeekShowsMessagesAndLeavesThem(t *testing.T) {
	inWorld(t, func(w *world) {
		url, _ := w.CreateQueueWithDeadLetters("q", 5, nil)
		w.run(0, "send", "q", "--records", golden)
		r := w.run(0, "peek", "q")
		wantText(w, r.stdout, "body       same\n", "attribute  raw (Binary.png) = 0x00ff1b\n", "PayloadS3Pointer")
		wantText(w, r.stderr, "warning: q has a redrive policy")
		w.wantUntouched(url)
		if got := recordBodies(w, w.run(0, "peek", "q", "--json", "-n", "3").stdout); len(got) != 3 || len(w.Messages(url)) != 4 {
			w.Errorf("showed %q, and left %d", got, len(w.Messages(url)))
		}
	})
}

func TestCtrlCDuringAPeekHidesNothing(t *testing.T) {
	inWorld(t, func(w *world) {
		url := w.CreateQueue("q", nil)
		w.fill(url, "", 3)
		w.ctrlCAfter(100 * time.Millisecond)
		w.run(exitInterrupted, "peek", "q")
		w.wantUntouched(url)
	})
}

func TestStatsCountsAQueueAndItsDeadLetters(t *testing.T) {
	inWorld(t, func(w *world) {
		url, dead := w.CreateQueueWithDeadLetters("q", 5, nil)
		w.fill(url, "", 3)
		w.fill(dead, "", 2)
		w.send(0, "later", "q", "--delay", "1m")
		w.wantInOrder([]string{w.run(0, "stats", "q").stdout, w.run(0, "stats", "q", "--json").stdout},
			"q: 3 visible, 0 in flight, 1 delayed, 2 dead letters in q-dlq\n",
			`{"time":"2000-01-01T00:00:00Z","queue":"q","visible":3,"in_flight":0,"delayed":1,"dead_letter_queue":"q-dlq","dead_letters":2}`+"\n")

		w.ctrlCAfter(90 * time.Second)
		wantText(w, w.run(0, "stats", "q", "--watch", "--interval", "1m").stdout, "00:00:00Z q: 3 visible", "00:01:00Z q: 4 visible")
	})
}

func TestControlCharactersNeverReachTheTerminal(t *testing.T) {
	const legal, illegal = "\t\r\x7f\u0085\u009b\u202e\u2066\u200f", "\x1b[2J\x07"
	inWorld(t, func(w *world) {
		url := w.CreateQueue("q", nil)
		w.CreateQueue("to", nil)
		w.Put(url, sqstest.Message{ID: "id" + legal + illegal, Body: legal, Attributes: map[string]sqstest.Attribute{
			"text": {Value: legal}, "raw": {Type: "Binary", Value: illegal},
		}})
		results := []result{
			w.run(0, "peek", "q"), w.run(0, "peek", "q", "--json"), w.run(0, "redrive", "q", "to", "--dry-run"), w.run(0, "drain", "q"),
			w.send(1, `{"\u009b":1}`, "q", "--records"), w.run(1, "send", "q", "no-file"+legal+illegal), w.run(1, "--"+legal+illegal),
		}
		w.failAll("GetQueueUrl", &sqstest.Error{Code: "Odd", Message: legal + illegal})
		for _, r := range append(results, w.run(1, "stats", "q")) {
			text := r.stdout + r.stderr
			if wantText(w, text, `\u009b`); strings.ContainsAny(text, legal+"\x1b\x07") {
				w.Errorf("raw control characters in %q", text)
			}
		}
	})
}

// largestWrite remembers the size of the largest write.
type largestWrite int

func (n *largestWrite) Write(p []byte) (int, error) {
	*n = max(*n, largestWrite(len(p)))
	return len(p), nil
}

func TestPeekDoesNotHoldItsWholeOutput(t *testing.T) {
	for _, format := range []string{"--json=false", "--json"} {
		inWorld(t, func(w *world) {
			const size = 10_000
			w.Put(w.CreateQueue("q", nil), slices.Repeat([]sqstest.Message{{Body: strings.Repeat("x", size)}}, 100)...)
			var largest largestWrite
			w.stdout = &largest
			if w.run(0, "peek", "q", "-n", "100", format); largest < size || largest > 20*size {
				w.Errorf("%s: wrote %d bytes at once", format, largest)
			}
		})
	}
}
