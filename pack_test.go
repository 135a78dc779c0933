package sqstream_test

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/sqstream/sqstream"
)

func packedBodies[T any](records []T, limit int) (bodies [][]T) {
	for _, m := range sqstream.PackJSON(records, limit) {
		bodies = append(bodies, m.Body)
	}
	return bodies
}

func TestPackJSONCuts(t *testing.T) {
	inf := math.Inf(1) // JSON has no way to write it.
	for name, c := range map[string]struct {
		records []float64
		limit   int
		want    [][]float64
	}{
		"no records":        {nil, 10, nil},
		"exactly the limit": {[]float64{1, 2, 3, 4}, len("[1,2,3]"), [][]float64{{1, 2, 3}, {4}}},
		"one byte less":     {[]float64{1, 2, 3, 4}, len("[1,2,3]") - 1, [][]float64{{1, 2}, {3, 4}}},
		"oversized record":  {[]float64{1, 123456789, 2, 3}, 7, [][]float64{{1}, {123456789}, {2, 3}}},
		"unencodable":       {[]float64{inf, 1, 2, inf, inf, 3}, 99, [][]float64{{inf}, {1, 2}, {inf}, {inf}, {3}}},
		"negative limit":    {[]float64{1, 2}, math.MinInt, [][]float64{{1}, {2}}},
	} {
		if got := packedBodies(c.records, c.limit); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestPackJSONFillsBodiesWithoutCrossingTheLimit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "é", `"`, "<", "\x00", "\uffff", "\xff"} // Most grow when escaped.
	records := make([]string, 2000)
	for i := range records {
		records[i] = strings.Repeat(pieces[random.IntN(len(pieces))], random.IntN(20))
	}
	size := func(body []string) int {
		encoded, err := sqstream.JSON[[]string]().Encode(body)
		if err != nil {
			t.Fatal(err)
		}
		return len(encoded)
	}

	const limit = 500
	bodies := packedBodies(records, limit)
	for i, body := range bodies {
		if size(body) > limit {
			t.Errorf("body %d has %d bytes", i, size(body))
		}
		if i+1 < len(bodies) && size(append(body, bodies[i+1][0])) <= limit {
			t.Errorf("body %d had room for the next record", i)
		}
	}
	if !slices.Equal(slices.Concat(bodies...), records) {
		t.Error("records were lost or reordered")
	}
}

// packCounter counts its encodings, in a method that only its pointer has.
type packCounter struct{ encodings int }

func (c *packCounter) MarshalJSON() ([]byte, error) {
	c.encodings++
	return []byte(`"counted"`), nil
}

func TestPackJSONEncodesEachRecordOnceAsTheCodecWould(t *testing.T) {
	records := make([]packCounter, 100)
	if got := len(sqstream.PackJSON(records, len(`["counted","counted"]`))); got != 50 {
		t.Errorf("got %d messages, want 50", got)
	}
	for i, r := range records {
		if r.encodings != 1 {
			t.Errorf("record %d was encoded %d times", i, r.encodings)
		}
	}
}

func TestPackJSONBodiesCanBeAppendedTo(t *testing.T) {
	bodies := packedBodies([]int{1, 2}, len("[1]"))
	if grown := append(bodies[0], 9); bodies[1][0] != 2 {
		t.Errorf("growing the first body to %v changed the second to %v", grown, bodies[1])
	}
}
