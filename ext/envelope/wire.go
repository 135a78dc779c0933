package envelope

import (
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// tolerant leaves it to the inner codec to judge the payload.
var tolerant = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// unmarshal matches names exactly, so that a payload's own "type" or "message"
// is not taken for the envelope's.
func unmarshal[W any](s string, wire *W) error {
	return json.Unmarshal([]byte(s), wire, tolerant)
}

// text returns the content of a JSON string, and any other value as written.
func text(v jsontext.Value) string {
	var s string
	if unmarshal(string(v), &s) != nil {
		return string(v)
	}
	return s
}

// parseTime reads the named field of k. Some servers that imitate AWS leave out
// the zone, which is then UTC.
func parseTime(k *kind, field, s string) (time.Time, error) {
	if s == "" {
		return time.Time{}, nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateTime} {
		if t, err := time.Parse(layout, s); err == nil {
			return t, nil
		}
	}
	return time.Time{}, malformed(k, field+" is not a time")
}

func formatTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339Nano)
}
