package main

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"

	"github.com/sqstream/sqstream/bench/internal/contestant"
	"github.com/sqstream/sqstream/bench/internal/server"
)

// conditions says what the figures were measured under.
func conditions(opts options) string {
	s := fmt.Sprintf("Medians of %d interleaved runs; for messages out of order, the worst run. %s on %s/%s, with %d CPUs shared by client and server.\n"+
		"The server is a local stand-in for SQS, over TLS, with a simulated round trip of %v and up to %s of jitter.\n",
		opts.runs, runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), usualRoundTrip, percent(server.Jitter))
	if opts.scale != 1 {
		s += fmt.Sprintf("**Every run was scaled by %v, so the titles' counts and the verdicts do not hold.**\n", opts.scale)
	}
	return s
}

// mainTables returns the figures of each contestant, and then the goals.
func mainTables(rows []row, res results) string {
	figures := newTable(slices.Concat([]string{"Work", "Contestant"}, figureHeadings())...)
	goals := newTable("Row", "sqstream's", "Measured", "Must", "Aim")
	for _, r := range rows {
		title := r.heading()
		for _, e := range r.entries {
			figures.add(slices.Concat([]string{title, string(e.name)}, figureCells(res[resultKey{r.name, e.name}]))...)
			title = ""
		}
		for _, g := range r.goals {
			value, label := g.measure(r.name, res)
			aim := "–"
			if g.aim != 0 {
				aim = g.metric.verdict(value, g.aim)
			}
			goals.add(r.name, label, figure(value), g.metric.verdict(value, g.must), aim)
		}
	}
	return figures.String() + "\n" + goals.String()
}

func wideTable(rows []row, res results) string {
	t := newTable(slices.Concat([]string{"Work"}, figureHeadings(), []string{"Share of sibling", "Target"})...)
	for _, r := range rows {
		title, share, target := "**"+r.heading()+"**", "–", "–"
		if r.sibling != "" {
			title, share = r.heading(), fmt.Sprintf("%s of %s's %s", figure(res.share(r)), r.sibling, r.headline.label)
		}
		for _, g := range r.goals {
			target = g.metric.verdict(res.share(r), g.must)
		}
		t.add(slices.Concat([]string{title}, figureCells(res[resultKey{r.name, contestant.Sqstream}]), []string{share, target})...)
	}
	return t.String()
}

func (r row) heading() string { return r.title + " (`" + r.name + "`)" }

func figureHeadings() []string {
	var headings []string
	for _, m := range columnMetrics {
		headings = append(headings, m.label)
	}
	return append(headings, "Also")
}

func figureCells(runs []sample) []string {
	var cells []string
	for _, m := range columnMetrics {
		cells = append(cells, figure(m.over(runs)))
	}
	return append(cells, describe(noteMetrics, runs))
}

// describe lists those of metrics that apply to runs.
func describe(metrics []metric, runs []sample) string {
	var parts []string
	for _, m := range metrics {
		if v := m.over(runs); !math.IsNaN(v) {
			parts = append(parts, m.label+": "+figure(v))
		}
	}
	return strings.Join(parts, "; ")
}

func percent(share float64) string { return fmt.Sprintf("%.0f%%", share*100) }

type table struct{ strings.Builder }

func newTable(headings ...string) *table {
	t := new(table)
	t.add(headings...)
	t.add(slices.Repeat([]string{"---"}, len(headings))...)
	return t
}

func (t *table) add(cells ...string) { t.WriteString("| " + strings.Join(cells, " | ") + " |\n") }
