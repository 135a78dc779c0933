package sqstest

import (
	"strconv"
	"strings"
)

// The precision and range of a Number attribute.
const (
	maxNumberDigits   = 38
	minNumberExponent = -128
	maxNumberExponent = 126
)

// normalizeNumber writes a decimal number with no exponent and no needless
// zeros. It reports whether SQS accepts the number.
func normalizeNumber(text string) (string, bool) {
	sign := ""
	if rest, ok := strings.CutPrefix(text, "-"); ok {
		sign, text = "-", rest
	} else {
		text = strings.TrimPrefix(text, "+")
	}
	exponent := 0
	if i := strings.IndexAny(text, "eE"); i >= 0 {
		n, err := strconv.ParseInt(text[i+1:], 10, 24)
		if err != nil {
			return "", false
		}
		text, exponent = text[:i], int(n)
	}
	whole, fraction, _ := strings.Cut(text, ".")
	digits := whole + fraction
	if digits == "" || strings.Trim(digits, "0123456789") != "" {
		return "", false
	}

	// The value is 0.digits × 10^point.
	digits = strings.TrimLeft(digits, "0")
	point := len(digits) - len(fraction) + exponent
	digits = strings.TrimRight(digits, "0")
	magnitude := point - 1
	switch {
	case digits == "":
		return "0", true
	case len(digits) > maxNumberDigits, magnitude < minNumberExponent, magnitude > maxNumberExponent,
		magnitude == maxNumberExponent && digits != "1":
		return "", false
	case point <= 0:
		return sign + "0." + strings.Repeat("0", -point) + digits, true
	case point >= len(digits):
		return sign + digits + strings.Repeat("0", point-len(digits)), true
	}
	return sign + digits[:point] + "." + digits[point:], true
}
