package sqstest

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxAttributes    = 10
	maxAttributeName = 256 // and data type
)

// Attribute is a message attribute.
type Attribute struct {
	// Type is "String", "Number" or "Binary", optionally followed by ".label".
	// [Server.Put] takes an empty Type as "String".
	Type string
	// Value holds the text, or the raw bytes of a Binary attribute.
	Value string
}

func (a Attribute) baseType() string {
	base, _, _ := strings.Cut(a.Type, ".")
	return base
}

func (a Attribute) isBinary() bool { return a.baseType() == "Binary" }

type namedAttribute struct {
	name string
	Attribute
}

// An attributeList is sorted by name.
type attributeList []namedAttribute

func parseAttributes(values map[string]attributeValue) (attributeList, *Error) {
	if len(values) > maxAttributes {
		return nil, invalidParameter("MessageAttributes",
			fmt.Sprintf("Number of message attributes [%d] exceeds the allowed maximum [%d]", len(values), maxAttributes))
	}
	list := make(attributeList, 0, len(values))
	for name, v := range values {
		a := namedAttribute{name, Attribute{v.DataType, v.StringValue}}
		if a.isBinary() {
			a.Value = string(v.BinaryValue)
		}
		list = append(list, a)
	}
	slices.SortFunc(list, func(a, b namedAttribute) int { return strings.Compare(a.name, b.name) })
	for _, a := range list {
		if problem := a.problem(); problem != "" {
			return nil, invalidParameter("MessageAttributes", fmt.Sprintf("Message (user) attribute '%s' %s", a.name, problem))
		}
	}
	return list, nil
}

func parseSystemAttributes(values map[string]attributeValue) (attributeList, *Error) {
	for name, v := range values {
		if name != traceAttribute || v.DataType != "String" {
			return nil, invalidParameter("MessageSystemAttributes", "Only "+traceAttribute+", of type String, can be set")
		}
	}
	return parseAttributes(values)
}

// problem says why SQS would refuse a, or returns "".
func (a namedAttribute) problem() string {
	base := a.baseType()
	lower := strings.ToLower(a.name)
	switch {
	case a.name == "" || utf8.RuneCountInString(a.name) > maxAttributeName:
		return "must have a name of 1 to 256 characters"
	case strings.ContainsFunc(a.name, illegalInAttributeName):
		return "must have a name of alphanumeric characters, hyphens, underscores and periods"
	case strings.HasPrefix(a.name, ".") || strings.HasSuffix(a.name, ".") || strings.Contains(a.name, ".."):
		return "must not have leading, trailing or successive periods in its name"
	case strings.HasPrefix(lower, "aws.") || strings.HasPrefix(lower, "amazon."):
		return "must not use the reserved prefixes 'AWS.' and 'Amazon.'"
	case base != "String" && base != "Number" && base != "Binary", a.Type == base+".":
		return "must have the type String, Number or Binary, with an optional label"
	case utf8.RuneCountInString(a.Type) > maxAttributeName || !legalText(a.Type):
		return "must have a type of up to 256 valid characters"
	case a.Value == "":
		return "must contain a non-empty value of type '" + base + "'"
	case base == "String" && !legalText(a.Value):
		return "must contain only the characters " + legalCharacters
	case base == "Number":
		if _, ok := normalizeNumber(a.Value); !ok {
			return "must be a number of up to 38 digits, between 10^-128 and 10^126"
		}
	}
	return ""
}

func illegalInAttributeName(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-' && r != '.'
}

// normalize rewrites numbers as SQS returns them, and reports whether any changed.
func (l attributeList) normalize() (changed bool) {
	for i, a := range l {
		if a.baseType() == "Number" {
			l[i].Value, _ = normalizeNumber(a.Value)
			changed = changed || l[i].Value != a.Value
		}
	}
	return changed
}

// digest is SQS's MD5 of a set of attributes, or "" for none.
func (l attributeList) digest() string {
	if len(l) == 0 {
		return ""
	}
	var data []byte
	add := func(s string) { data = append(binary.BigEndian.AppendUint32(data, uint32(len(s))), s...) }
	for _, a := range l {
		add(a.name)
		add(a.Type)
		if a.isBinary() {
			data = append(data, 2)
		} else {
			data = append(data, 1)
		}
		add(a.Value)
	}
	return md5Hex(data)
}

// matching returns the attributes that a receive asked for: by name, by
// "prefix.*", or all of them.
func (l attributeList) matching(patterns []string) attributeList {
	if len(l) == 0 || slices.Contains(patterns, "All") || slices.Contains(patterns, ".*") || slices.Contains(patterns, "*") {
		return l
	}
	return slices.DeleteFunc(slices.Clone(l), func(a namedAttribute) bool {
		return !slices.ContainsFunc(patterns, func(pattern string) bool {
			prefix, wild := strings.CutSuffix(pattern, ".*")
			return a.name == pattern || wild && strings.HasPrefix(a.name, prefix)
		})
	})
}

func (l attributeList) appendJSON(dst []byte) []byte {
	dst = append(dst, '{')
	for _, a := range l {
		dst = append(appendKey(dst, a.name), '{')
		dst = appendField(dst, "DataType", a.Type)
		if a.isBinary() {
			dst = appendField(dst, "BinaryValue", base64.StdEncoding.EncodeToString([]byte(a.Value)))
		} else {
			dst = appendField(dst, "StringValue", a.Value)
		}
		dst = append(dst, '}')
	}
	return append(dst, '}')
}

// byName returns the attributes as a map, or nil for none.
func (l attributeList) byName() map[string]Attribute {
	if len(l) == 0 {
		return nil
	}
	attributes := make(map[string]Attribute, len(l))
	for _, a := range l {
		attributes[a.name] = a.Attribute
	}
	return attributes
}
