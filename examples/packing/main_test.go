package main

import (
	"fmt"
	"strings"
	"testing"
)

// The number of polls varies from run to run, so the bills are held to bounds.
func TestPackingSavesRequests(t *testing.T) {
	var out strings.Builder
	if err := run(t.Context(), &out); err != nil {
		t.Fatal(err)
	}
	const format = `10000 readings sent, received and deleted
one by one: 10000 messages, %d billed requests
packed: 7 messages, %d billed requests
saved: %d requests
`
	var singles, packs, saved int
	if _, err := fmt.Sscanf(out.String(), format, &singles, &packs, &saved); err != nil {
		t.Fatalf("%v in:\n%s", err, &out)
	}
	// In full batches of ten, the singles take 1,000 sends, receives and deletes.
	// Each pack is billed once as it is sent and once as it is received.
	if singles < 3000 || packs < 2*7 || packs > 60 || saved != singles-packs {
		t.Errorf("implausible bills:\n%s", &out)
	}
}
