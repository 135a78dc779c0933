package send

import (
	"cmp"
	"strings"
	"testing"
	"time"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/internal/body"
	"github.com/sqstream/sqstream/lowlevel"
	"github.com/sqstream/sqstream/sqstest"
)

// The server's rules were written apart from ours, so each checks the other.
func FuzzValidationAgreesWithTheServer(f *testing.F) {
	add := func(text, name, kind, value string) { f.Add(false, text, "", "", name, kind, value, int16(0)) }
	for _, text := range []string{"a", "", "\x00", "\t\r\n", "\x7f\u0085", "\xff", "\ufffd", "\ufffe", "\uffff", "\U0010ffff", "\xed\xa0\x80"} {
		add(text, "", "", "")
		add("a", "n", "String", text)
		add("a", "n", "Binary", text)
		add("a", "n", "String."+text, "v")
	}
	for _, name := range []string{"a.b", ".a", "a.", "a..b", "a b", "AWS.x", "amazon.x", "awsome", "øßä", "a-_1", strings.Repeat("n", 256), strings.Repeat("n", 257), strings.Repeat("ø", 256)} {
		add("a", name, "", "v")
	}
	for _, kind := range []string{"Number.int", "string", "Binary.gif", "Text", "Strings"} {
		add("a", "n", kind, "1")
	}
	for _, number := range []string{"1.50", "-.5", "+5.", ".", "1e126", "2e126", "1e-128", "1e-129", "0e999", "0x10", "NaN", " 1", strings.Repeat("9", 38), strings.Repeat("9", 39), "1" + strings.Repeat("0", 50)} {
		add("a", "n", "Number", number)
	}
	for _, fifo := range []bool{false, true} {
		for _, id := range []string{"", "g", "a b", "é", "!~", strings.Repeat("g", 128), strings.Repeat("g", 129)} {
			f.Add(fifo, "a", id, "", "", "", "", int16(0))
			f.Add(fifo, "a", "g", id, "", "", "", int16(0))
		}
		for _, delay := range []int16{-1, 1, 900, 901} {
			f.Add(fifo, "a", "g", "", "", "", "", delay)
		}
	}

	f.Fuzz(func(t *testing.T, fifo bool, text, group, dedup, name, kind, value string, delay int16) {
		m := sqstream.Outgoing[string]{Body: text, Headers: sqstream.Headers{GroupID: group, DedupID: dedup, Delay: time.Duration(delay) * time.Second}}
		if name+kind+value != "" {
			m.Attributes = map[string]sqstream.Attribute{name: {Type: kind, Value: value}}
		}
		server := sqstest.NewServer()
		url := server.CreateQueue("q", nil)
		if fifo {
			url = server.CreateQueue("q.fifo", map[string]string{"ContentBasedDeduplication": "true"})
		}
		_, refused := lowlevel.New(server.Client()).SendMessage(t.Context(), url, m)
		// The SDK replaces invalid UTF-8, so the server accepts an altered message.
		altered := false
		if stored := server.Messages(url); len(stored) == 1 && m.Attributes != nil {
			a := stored[0].Attributes[name]
			altered = a.Type != cmp.Or(kind, "String") || a.Value != value && body.IndexIllegal(value) >= 0
		}
		if err := Validate(&m, fifo); (err != nil) != (refused != nil || altered) {
			t.Errorf("%+q: we say %v; the server says %v", []string{text, group, dedup, name, kind, value}, err, refused)
		}
	})
}
