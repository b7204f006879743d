package runner

import (
	"strings"
	"time"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/event"
	"example.com/runner/internal/mask"
	"example.com/runner/internal/value"
)

// emit is the only way out for an event, and so the one place where secrets are masked.
func (r *run) emit(e Event) {
	defer r.heedInterrupt() // an event that cannot be written is a cause of one
	if r.Events == nil {
		return
	}
	e.Time, e.Check = time.Now(), r.Check
	if e.Kind == event.PlayStart {
		r.secrets.Pin(e.Hosts)
	}
	if e.Values != nil {
		e.Values = value.ReplaceNumerals(r.secrets.Value(e.Values), "", func(_ string, n *value.Numeral) any { return n.Number }).(*value.Dict)
	}
	e = mask.Fields(r.secrets, e)
	r.emitting.Lock()
	defer r.emitting.Unlock()
	if e.Kind == event.Warning {
		// Preflight and the task itself find the same things.
		key := e.Host + "\x00" + e.Message
		if r.warned[key] {
			return
		}
		r.warned[key] = true
	}
	r.Events(e)
}

func (r *run) warn(message string) { r.emit(Event{Kind: event.Warning, Message: message}) }

// masked is for the errors that leave a run by its return value.
func (r *run) masked(err error) error { return r.secrets.Error(err) }

// emit adds what the execution's events have in common.
func (e *execution) emit(particular Event) {
	particular.Play, particular.Task, particular.Module = e.event.Play, e.event.Task, e.event.Module
	particular.Source, particular.Handler, particular.Host = e.event.Source, e.event.Handler, e.host.name
	e.play.emit(particular)
}

func (e *execution) report(kind event.Kind, o *outcome, item string) {
	if e.quiet && o.err == nil {
		return
	}
	report := Event{Kind: kind, Status: o.status, Ignored: o.ignored, Delegate: o.delegate}
	if kind == event.HostResult && !e.started.IsZero() {
		report.Seconds = time.Since(e.started).Seconds()
	}
	if o.hidden {
		report.Values = value.NewDict("censored", "hidden by no_log", "changed", o.changed)
		if kind == event.ItemResult {
			report.Item = "(hidden)"
		}
		if o.err != nil {
			report.Errors = []event.Problem{{Source: e.event.Source, Cause: "failed; no_log hides why",
				Hint: "remove no_log from the task to see the cause"}}
		}
	} else {
		report.Item, report.Message, report.Changes = item, o.message, o.changes
		if o.err != nil || !e.play.OnlyFailedValues {
			report.Values = o.reported()
		}
		report.Errors = problems(o.err, e.task.Pos)
	}
	e.emit(report)
}

// problems splits err into findings, each at its own position or else at the task's.
func problems(err error, task diag.Pos) []event.Problem {
	var found []event.Problem
	for _, finding := range diag.Split(err) {
		problem := event.Problem{Source: task.String(), Cause: finding.Error(), Hint: diag.HintOf(finding)}
		if pos, ok := diag.PosOf(finding); ok {
			problem.Source, problem.Cause = pos.String(), strings.Replace(problem.Cause, pos.String()+": ", "", 1)
		}
		found = append(found, problem)
	}
	return found
}
