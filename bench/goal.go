package main

import (
	"math"

	"github.com/sqstream/sqstream/bench/internal/contestant"
)

// A goal bounds one of sqstream's figures: as a ratio to a peer's, as a ratio
// to a limit, or, with neither, as it stands.
type goal struct {
	metric metric
	peer   contestant.Name
	limit  float64
	must   float64
	aim    float64 // zero if there is none beyond must
}

// results holds the runs of each row and contestant.
type results map[resultKey][]sample

type resultKey struct {
	row  string
	name contestant.Name
}

// own returns sqstream's figure in a row.
func (res results) own(rowName string, m metric) float64 {
	return m.over(res[resultKey{rowName, contestant.Sqstream}])
}

// share returns a wide row's headline figure as a part of its sibling's.
func (res results) share(r row) float64 {
	return res.own(r.name, r.headline) / res.own(r.sibling, r.headline)
}

// measure returns what g bounds, and its name. It is NaN if a contestant did not run.
func (g goal) measure(rowName string, res results) (value float64, label string) {
	value, label = res.own(rowName, g.metric), g.metric.label
	switch {
	case g.peer != "":
		return value / g.metric.over(res[resultKey{rowName, g.peer}]), label + " ÷ " + string(g.peer)
	case g.limit != 0:
		return value / g.limit, label + " ÷ the limit of " + figure(g.limit)
	}
	return value, label
}

// verdict states a bound and whether value, unrounded, keeps it.
func (m metric) verdict(value, bound float64) string {
	sign, met := "≤ ", value <= bound
	if m.higherIsBetter {
		sign, met = "≥ ", value >= bound
	}
	outcome := "**MISSED**"
	switch {
	case math.IsNaN(value):
		outcome = "not run"
	case met:
		outcome = "met"
	}
	return sign + figure(bound) + " " + outcome
}
