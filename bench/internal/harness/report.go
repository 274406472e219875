package harness

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"text/tabwriter"
)

// A Target is a bound on a figure. It applies only to runs that record the figure.
type Target struct {
	figure   string
	relation string
	bound    float64
}

// AtMost is met by a figure of bound or less.
func AtMost(figure string, bound float64) Target { return Target{figure, "<=", bound} }

// AtLeast is met by a figure of bound or more.
func AtLeast(figure string, bound float64) Target { return Target{figure, ">=", bound} }

func (t Target) metBy(value float64) bool {
	if t.relation == "<=" {
		return value <= t.bound
	}
	return value >= t.bound
}

func (t Target) String() string { return t.relation + " " + formatFigure(t.bound) }

// Percentile returns the least of values that is not below the fraction p of them, or zero if there
// are none. It sorts values.
func Percentile[T cmp.Ordered](values []T, p float64) T {
	if len(values) == 0 {
		var zero T
		return zero
	}
	slices.Sort(values)
	return values[max(0, int(math.Ceil(p*float64(len(values))))-1)]
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// A report is what all the rounds found, in the order in which they first recorded it.
type report struct {
	workload Workload
	machine  string
	names    []string
	values   map[string][]float64
	checks   []check
	bars     []Bar
}

func summarize(w Workload, rounds []*Round, machine string) *report {
	r := &report{workload: w, machine: machine, values: map[string][]float64{}, bars: rounds[0].bars}
	for _, round := range rounds {
		for _, f := range round.figures {
			if r.values[f.name] == nil {
				r.names = append(r.names, f.name)
			}
			r.values[f.name] = append(r.values[f.name], f.value)
		}
		for _, c := range round.checks {
			if i := slices.IndexFunc(r.checks, func(seen check) bool { return seen.name == c.name }); i >= 0 {
				r.checks[i].passed = r.checks[i].passed && c.passed
			} else {
				r.checks = append(r.checks, c)
			}
		}
	}
	return r
}

func (r *report) target(figure string) (Target, bool) {
	i := slices.IndexFunc(r.workload.Targets, func(t Target) bool { return t.figure == figure })
	if i < 0 {
		return Target{}, false
	}
	return r.workload.Targets[i], true
}

// failures names each missed target and failed check.
func (r *report) failures() []string {
	failures := []string{}
	for _, name := range r.names {
		if t, ok := r.target(name); ok && !t.metBy(median(r.values[name])) {
			failures = append(failures, name)
		}
	}
	for _, c := range r.checks {
		if !c.passed {
			failures = append(failures, c.name)
		}
	}
	return failures
}

func (r *report) writeText(w io.Writer) error {
	fmt.Fprintf(w, "%s: %s\n%s\n\n", r.workload.Name, r.workload.Summary, r.machine)
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "FIGURE\tMEDIAN\tRANGE\tTARGET")
	for _, name := range r.names {
		values := r.values[name]
		outcome := ""
		if t, ok := r.target(name); ok {
			outcome = t.String() + "  MISSED"
			if t.metBy(median(values)) {
				outcome = t.String() + "  met"
			}
		}
		fmt.Fprintf(table, "%s\t%s\t%s to %s\t%s\n", name,
			formatFigure(median(values)), formatFigure(slices.Min(values)), formatFigure(slices.Max(values)), outcome)
	}
	for _, c := range r.checks {
		fmt.Fprintf(table, "%s\t%t\t\t\n", c.name, c.passed)
	}
	return table.Flush()
}

// writeJSON gives each figure's median and each check as a field of its own.
func (r *report) writeJSON(w io.Writer) error {
	targets := map[string]string{}
	document := map[string]any{
		"workload": r.workload.Name,
		"machine":  r.machine,
		"rounds":   r.values,
		"targets":  targets,
		"not_met":  r.failures(),
	}
	for _, name := range r.names {
		document[name] = median(r.values[name])
		if t, ok := r.target(name); ok {
			targets[name] = t.String()
		}
	}
	for _, c := range r.checks {
		document[c.name] = c.passed
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(document)
}

// formatFigure keeps three significant digits, and all of a large number's whole part.
func formatFigure(value float64) string {
	if math.Abs(value) >= 100 {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(value, 'g', 3, 64)
}
