package body

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	redacted = "[redacted]"
	// A body of this many bytes does not turn up in a text by chance.
	distinctive = 16
	// A body shorter than this may well be one of the text's own words.
	wordlike = 4
)

// withoutBody cuts body out of text, whether it stands there plainly or quoted.
func withoutBody(text, body string) string {
	if body == "" {
		return text
	}
	for _, quoted := range []string{strconv.Quote(body), strconv.QuoteToASCII(body)} {
		text = strings.ReplaceAll(text, quoted, redacted)
	}
	if body = strings.TrimSpace(body); body == "" {
		return text
	}
	var out strings.Builder
	kept := 0
	for from := 0; ; {
		i := strings.Index(text[from:], body)
		if i < 0 {
			return out.String() + text[kept:]
		}
		start := from + i
		from = start + 1
		if end := start + len(body); standsApart(text[:start], body, text[end:]) {
			out.WriteString(text[kept:start] + redacted)
			kept, from = end, end
		}
	}
}

// standsApart reports whether body, found between two texts, is a quotation
// rather than a part of their wording. The shorter it is, the more that takes.
func standsApart(before, body, after string) bool {
	if len(body) >= distinctive {
		return true
	}
	left, _ := utf8.DecodeLastRuneInString(before)
	right, _ := utf8.DecodeRuneInString(after)
	if len(body) >= wordlike {
		first, _ := utf8.DecodeRuneInString(body)
		last, _ := utf8.DecodeLastRuneInString(body)
		return !sameWord(left, first) && !sameWord(last, right)
	}
	return (before == "" || strings.ContainsRune(" =\"'`([<", left)) &&
		(after == "" || strings.ContainsRune(":,;\n\"'`)]>", right))
}

func sameWord(a, b rune) bool {
	inWord := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	return inWord(a) && inWord(b)
}

// parsedValue matches the wordings with which strconv, time, encoding/json and
// protojson quote their input. The wording is matched rather than the error's
// type, which %v loses, or the body, which an envelope or compression disguises.
var parsedValue = regexp.MustCompile(
	`(parsing |parsing time |cannot parse |extra text: |invalid duration |unknown unit |in duration |trying to unmarshal )` + quotedValue +
		`|(cannot unmarshal number )(?:\S.*?)( into )` +
		`|(invalid character )'(?:[^'\\]|\\.[^']*)'` +
		`|(invalid value for \w+ field \w+: |invalid google\.protobuf\.\w+ value |syntax error \(line [\d:]+\): (?:unexpected token|invalid value) )(?:` + quotedValue + `|\S+)`)

const quotedValue = `"(?:[^"\\]|\\.)*"`

// withoutParsedValues cuts out of text the values that parsers quote.
func withoutParsedValues(text string) string {
	return parsedValue.ReplaceAllString(text, "${1}${2}${4}${5}"+redacted+"${3}")
}

// Redact cuts bodies out of the text of an error about their messages, along with
// the values that parsers quote.
func Redact(text string, bodies ...string) string {
	for _, body := range bodies {
		text = withoutBody(text, body)
	}
	return withoutParsedValues(text)
}
