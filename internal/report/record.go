package report

import (
	"cmp"
	"slices"
	"time"

	"example.com/runner/internal/event"
	"example.com/runner/internal/value"
)

// Record keeps a run's events, for the reports that are written when it is over.
// Its methods must not be called at the same time.
type Record struct {
	title          string
	started, ended time.Time
	check          bool
	plays          []*recordedPlay
	notes          []event.Event
	totals         []event.Totals
	pending        []event.Pending
	problems       []event.Problem              // of the run as a whole
	items          map[string]recordedItems     // by host, until its task ends
	failures       map[string][]*recordedResult // by host
}

type recordedPlay struct {
	name    string
	started time.Time
	tasks   []*recordedTask
}

type recordedTask struct {
	event.Event
	results []*recordedResult
}

// recordedResult is one host's end of a task.
type recordedResult struct {
	event.Event
	items   recordedItems
	rescued bool
}

// recordedItems is what is shown of a loop's items, which takes far less room than their events.
type recordedItems struct {
	lines  []recordLine
	failed bool
}

func (items recordedItems) with(e event.Event) recordedItems {
	if e.Status != event.Skipped {
		items.lines = append(append(items.lines, recordLine{"item", string(e.Status) + ": " + oneLine(e.Item)}), eventLines(e)...)
	}
	items.failed = items.failed || failed(e)
	return items
}

// NewRecord begins the record of a run.
func NewRecord() *Record {
	return &Record{started: time.Now(), items: map[string]recordedItems{}, failures: map[string][]*recordedResult{}}
}

// Event keeps what the reports show of e.
func (r *Record) Event(e event.Event) {
	e, r.check = forPeople(e), r.check || e.Check
	e.Values = shownValues(e)
	switch e.Kind {
	case event.PlayStart:
		r.plays = append(r.plays, &recordedPlay{name: e.Play, started: e.Time})
	case event.TaskStart:
		r.begin(e)
	case event.ItemResult:
		r.items[e.Host] = r.items[e.Host].with(e)
	case event.HostResult:
		task, result := r.taskOf(e), &recordedResult{Event: e, items: r.items[e.Host]}
		delete(r.items, e.Host)
		if task.results = append(task.results, result); failed(e) && !e.Ignored {
			r.failures[e.Host] = append(r.failures[e.Host], result)
		}
	case event.Warning, event.Notice:
		r.notes = append(r.notes, e)
	case event.Recap:
		r.totals, r.pending = e.Totals, e.Pending
		for _, t := range e.Totals {
			// A host's failures beyond its totals were rescued, and those are the earlier ones.
			all := r.failures[t.Host]
			for _, result := range all[:max(len(all)-t.Failed-t.Unreachable, 0)] {
				result.rescued = true
			}
		}
	}
}

// shownValues drops what a task returned, which can be large, apart from a command's output.
func shownValues(e event.Event) *value.Dict {
	kept := &value.Dict{}
	for _, stream := range []string{"stdout", "stderr"} {
		if v, has := e.Values.Get(stream); has && failed(e) {
			kept.Set(stream, v)
		}
	}
	return kept
}

func (r *Record) begin(e event.Event) *recordedTask {
	if len(r.plays) == 0 {
		r.plays = append(r.plays, &recordedPlay{name: e.Play, started: e.Time})
	}
	play, task := r.plays[len(r.plays)-1], &recordedTask{Event: e}
	play.tasks = append(play.tasks, task)
	return task
}

// taskOf looks back, since hosts need not be in step.
func (r *Record) taskOf(e event.Event) *recordedTask {
	if len(r.plays) > 0 {
		for _, task := range slices.Backward(r.plays[len(r.plays)-1].tasks) {
			if task.Source == e.Source && task.Task == e.Task {
				return task
			}
		}
	}
	return r.begin(e)
}

// End closes the record. err is why the run could not start or go on, if it could not.
func (r *Record) End(title string, err error) {
	r.title, r.ended, r.problems = title, time.Now(), problemsOf(err)
}

// outcome is the status, or what became of a failure.
func (r *recordedResult) outcome() string {
	switch {
	case r.Ignored:
		return "ignored"
	case r.rescued:
		return "rescued"
	}
	return string(r.Status)
}

func (r *recordedResult) stopsHost() bool { return failed(r.Event) && !r.Ignored && !r.rescued }

// lines is all that there is to say of a result and its loop's items, as printable text.
func (r *recordedResult) lines() []recordLine {
	lines := slices.Clip(r.items.lines)
	if len(lines) == 0 || !r.items.failed && failed(r.Event) {
		lines = append(lines, eventLines(r.Event)...)
	}
	return lines
}

// recordLine is a line and its kind: error, hint, item, added, removed, hunk, change or none.
type recordLine struct{ Kind, Text string }

func linesOf(kind string, texts ...string) (lines []recordLine) {
	for _, text := range texts {
		lines = append(lines, recordLine{kind, Printable(text)})
	}
	return lines
}

func problemLines(problems []event.Problem) (lines []recordLine) {
	for _, problem := range problems {
		lines = append(lines, linesOf("error", value.Lines(prefix(problem.Source)+problem.Cause)...)...)
		if problem.Hint != "" {
			lines = append(lines, linesOf("hint", value.Lines("hint: "+problem.Hint)...)...)
		}
	}
	return lines
}

func eventLines(e event.Event) []recordLine {
	lines := append(problemLines(e.Errors), linesOf("", shownLines(e.Message)...)...)
	for _, change := range e.Changes {
		if !change.Opaque || e.Check {
			lines = append(lines, linesOf("change", value.Lines(change.Summary)...)...)
		}
		if change.Disrupts != "" && change.Disrupts != change.Summary {
			lines = append(lines, linesOf("hint", "disrupts: "+oneLine(change.Disrupts))...)
		}
		inHunk := false
		for _, line := range value.Lines(change.Diff) {
			mark := cmp.Or(line, " ")[0]
			kind := map[byte]string{'+': "added", '-': "removed", '@': "hunk"}[mark]
			if inHunk = inHunk || mark == '@'; !inHunk {
				kind = "change"
			}
			lines = append(lines, linesOf(kind, line)...)
		}
	}
	return append(lines, linesOf("", slices.Concat(outputLines(e, "stdout"), outputLines(e, "stderr"))...)...)
}
