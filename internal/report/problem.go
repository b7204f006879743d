package report

import (
	"io"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/event"
	"example.com/runner/internal/value"
)

// Errors writes each finding in err as an "error:" line, and a "hint:" line if it has a remedy.
func Errors(w io.Writer, err error, color bool) {
	for _, problem := range problemsOf(err) {
		_, _ = io.WriteString(w, palette(color).problem(problem)) // there is nowhere left to report a failure
	}
}

// Warning writes a "warning:" line.
func Warning(w io.Writer, message string, color bool) {
	_, _ = io.WriteString(w, palette(color).labelled(caution, "warning", message)) // there is nowhere left to report a failure
}

func problemsOf(err error) []event.Problem {
	var problems []event.Problem
	for _, finding := range diag.Split(err) {
		problem := event.Problem{Cause: finding.Error(), Hint: diag.HintOf(finding)}
		if pos, has := diag.PosOf(finding); has {
			problem.Source = pos.String()
			problem.Cause = strings.Replace(problem.Cause, problem.Source+": ", "", 1)
		}
		problems = append(problems, problem)
	}
	return problems
}

// problem puts about, such as the host and the task, between the position and the cause.
func (p palette) problem(problem event.Problem, about ...string) string {
	text := p.labelled(alarm, "error", prefix(problem.Source)+prefix(about...)+problem.Cause)
	if problem.Hint != "" {
		text += p.labelled(aside, "hint", problem.Hint)
	}
	return text
}

func prefix(parts ...string) string {
	var text string
	for _, part := range slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" }) {
		text += oneLine(part) + ": "
	}
	return text
}

// labelled indents every line but the first, so that no text can pass for a line of ours.
func (p palette) labelled(style lipgloss.Style, label, text string) string {
	lines := value.Lines(strings.TrimRight(text, "\r\n"))
	return p.paint(style, label+":") + " " + Printable(strings.Join(lines, "\n"+strings.Repeat(" ", len(label)+2))) + "\n"
}
