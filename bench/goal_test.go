package main

import (
	"math"
	"testing"
	"time"

	"github.com/sqstream/sqstream/bench/internal/contestant"
	"github.com/sqstream/sqstream/bench/internal/work"
)

func TestMedian(t *testing.T) {
	for want, values := range map[float64][]float64{7: {7}, 2: {900, 1, 2}, 2.5: {4, 1, 3, 2}} {
		if got := median(values); got != want {
			t.Errorf("median(%v) = %v, want %v", values, got, want)
		}
	}
}

func TestVerdict(t *testing.T) {
	for _, tc := range []struct {
		metric       metric
		value, bound float64
		want         string
	}{
		{rate, 1.7, 1.7, "≥ 1.7 met"},
		{rate, 1.6999, 1.7, "≥ 1.7 **MISSED**"},
		{cpu, 0.5, 0.55, "≤ 0.55 met"},
		{cpu, 0.56, 0.55, "≤ 0.55 **MISSED**"},
		{outOfOrder, 0, 0, "≤ 0 met"},
		{rate, math.NaN(), 2, "≥ 2 not run"},
	} {
		if got := tc.metric.verdict(tc.value, tc.bound); got != tc.want {
			t.Errorf("%s of %v: got %q, want %q", tc.metric.label, tc.value, got, tc.want)
		}
	}
}

func TestGoalsAreMeasuredOverAllRuns(t *testing.T) {
	run := func(seconds time.Duration, disorder int) sample {
		return sample{contestant.Report{OutOfOrder: disorder}, work.Load{Records: 1000, Groups: 1}, seconds * time.Second, 250}
	}
	res := results{
		{"a", contestant.Sqstream}: {run(1, 0), run(50, 3), run(2, 0)},
		{"a", contestant.Expert}:   {run(8, 0)},
		{"b", contestant.Sqstream}: {run(4, 0)},
	}
	for want, g := range map[float64]goal{
		4:    {metric: rate, peer: contestant.Expert},
		0.8:  {metric: rate, limit: 625},
		0.25: {metric: billed},
		3:    {metric: outOfOrder},
	} {
		if got, label := g.measure("a", res); got != want {
			t.Errorf("%s = %v, want %v", label, got, want)
		}
	}
	if got, _ := (goal{metric: rate, peer: contestant.Gocloud}).measure("a", res); !math.IsNaN(got) {
		t.Errorf("the ratio to a peer that did not run is %v", got)
	}
	if got := res.share(row{name: "b", sibling: "a", headline: rate}); got != 0.5 {
		t.Errorf("the share is %v, want 0.5", got)
	}
}

func TestFigure(t *testing.T) {
	for v, want := range map[float64]string{0: "0", 0.004321: "0.00432", 55.55001: "55.6", 760.4: "760", 1234567: "1,234,567"} {
		if got := figure(v); got != want {
			t.Errorf("figure(%v) = %q, want %q", v, got, want)
		}
	}
}
