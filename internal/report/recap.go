package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"

	"example.com/runner/internal/event"
)

// maxRepeatedFailures bounds the list above the recap.
const maxRepeatedFailures = 10

// failure is one problem in one task, without its details.
type failure struct {
	task    string
	problem event.Problem
}

func failuresOf(e event.Event) []failure {
	var failures []failure
	for _, problem := range e.Errors {
		problem.Source = cmp.Or(problem.Source, e.Source)
		failures = append(failures, failure{taskName(e), problem})
	}
	return failures
}

// failedTask is a task that failed on a host, which a rescue may yet have saved.
type failedTask struct {
	host     string
	failures []failure
}

// repeatFailures lists what stopped each host, once for all hosts that share it.
func (p palette) repeatFailures(totals []event.Totals, tasks []failedTask) string {
	// A host's failures beyond its totals were rescued, and those are the earlier ones.
	rescued := map[string]int{}
	for _, task := range tasks {
		rescued[task.host]++
	}
	for _, t := range totals {
		rescued[t.Host] -= t.Failed + t.Unreachable
	}
	var distinct gathered[failure]
	for _, task := range tasks {
		if rescued[task.host]--; rescued[task.host] >= 0 {
			continue
		}
		for _, f := range task.failures {
			f.problem.Cause, _, _ = strings.Cut(f.problem.Cause, "\n")
			distinct.add(f, task.host)
		}
	}
	if len(distinct.keys) == 0 {
		return ""
	}
	text := "\n" + p.paint(strong, "FAILURES") + "\n"
	for i, f := range distinct.keys {
		if i == maxRepeatedFailures {
			return text + fmt.Sprintf("and %d more above\n", len(distinct.keys)-i)
		}
		text += p.problem(f.problem, someOf(slices.Compact(slices.Sorted(slices.Values(distinct.hosts[f]))), glance), f.task)
	}
	return text
}

type counter struct {
	name  string
	n     int
	style lipgloss.Style
}

func countersOf(t event.Totals) []counter {
	counters := []counter{
		{"ok", t.OK, good}, {"changed", t.Changed, altered}, {"unreachable", t.Unreachable, alarm}, {"failed", t.Failed, alarm},
		{"skipped", t.Skipped, normal}, {"rescued", t.Rescued, caution}, {"ignored", t.Ignored, caution},
	}
	if t.Deferred > 0 {
		counters = append(counters, counter{"deferred", t.Deferred, aside})
	}
	return counters
}

// totals has a line for each host. Unless aligned, one space parts the counters, whatever their values.
func (p palette) totals(totals []event.Totals, aligned bool) string {
	if len(totals) == 0 {
		return "no task ran on any host\n"
	}
	hostWidth, digits := 0, map[string]int{}
	for _, t := range totals {
		hostWidth = max(hostWidth, lipgloss.Width(oneLine(t.Host)))
		for _, c := range countersOf(t) {
			if aligned {
				digits[c.name] = max(digits[c.name], len(fmt.Sprint(c.n)))
			}
		}
	}
	var b strings.Builder
	for _, t := range totals {
		style := normal
		if t.Failed+t.Unreachable > 0 {
			style = alarm
		}
		line := padRight(p.paint(style, oneLine(t.Host)), hostWidth) + " :"
		for _, c := range countersOf(t) {
			if c.n == 0 {
				c.style = faint
			}
			line += " " + padRight(p.paint(c.style, fmt.Sprintf("%s=%d", c.name, c.n)), len(c.name)+1+digits[c.name])
		}
		b.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return b.String()
}

// pending lists the handlers that are still owed, each with the way to settle it.
func (p palette) pending(owed []event.Pending) string {
	var b strings.Builder
	for _, o := range owed {
		name := o.Handler
		if o.Role != "" {
			name = o.Role + " : " + name
		}
		switch {
		case o.Handler == "":
			b.WriteString(p.labelled(caution, "pending", fmt.Sprintf("%s has a record that this version cannot read; to drop it, run there: %s", o.Machine, o.Clear)))
		case o.Reason != "":
			b.WriteString(p.labelled(caution, "pending", fmt.Sprintf("%s: the handler %q has yet to run: %s; to drop it, run on %s: %s",
				o.Host, name, o.Reason, o.Machine, o.Clear)))
		case o.Claimed:
			b.WriteString(p.labelled(caution, "pending", fmt.Sprintf("%s: the handler %q has yet to run; the next run of this playbook runs it", o.Host, name)))
		default:
			b.WriteString(p.labelled(caution, "pending", fmt.Sprintf("%s: the handler %q has yet to run, and no play of this run defines it; to drop it, run on %s: %s",
				o.Host, name, o.Machine, o.Clear)))
		}
	}
	return b.String()
}
