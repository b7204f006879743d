package report

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"charm.land/lipgloss/v2"

	"example.com/runner/internal/event"
	"example.com/runner/internal/value"
)

// The status stands right-aligned in a margin, and everything else lines up beside it.
const (
	statusWidth = len("would change")
	margin      = "              "
)

// maxOutputLines is how much of the end of a failed command's output is shown without -v.
const maxOutputLines = 40

func (p palette) status(style lipgloss.Style, word string) string {
	return strings.Repeat(" ", max(statusWidth-lipgloss.Width(word), 0)) + p.paint(style, word) + "  "
}

func failed(e event.Event) bool { return e.Status == event.Failed || e.Status == event.Unreachable }

func taskName(e event.Event) string {
	name := oneLine(cmp.Or(e.Task, e.Module))
	if e.Handler {
		name = "handler: " + name
	}
	if e.Item != "" {
		name += " (" + oneLine(e.Item) + ")"
	}
	return name
}

// headline is a result's first line, up to its hosts.
func (p palette) headline(e event.Event) string {
	style, word := faint, string(e.Status)
	switch {
	case e.Ignored:
		style, word = caution, "ignored"
	case failed(e):
		style = alarm
	case e.Status == event.Changed && e.Check:
		style, word = altered, "would change"
	case e.Status == event.Changed:
		style = altered
	case e.Status == event.Deferred:
		style = aside
	case e.Status == event.OK:
		style = good
	}
	return p.status(style, word) + taskName(e)
}

// details is what stands under a result's first line.
func (p palette) details(e event.Event, verbosity int) string {
	var b strings.Builder
	add := func(style lipgloss.Style, lines ...string) {
		for _, line := range lines {
			b.WriteString(margin + p.paint(style, Printable(line)) + "\n")
		}
	}
	add(normal, shownLines(e.Message)...)
	for _, change := range e.Changes {
		if !change.Opaque || e.Check || verbosity > 0 {
			add(faint, value.Lines(change.Summary)...)
		}
		if change.Disrupts != "" && change.Disrupts != change.Summary {
			add(caution, "disrupts: "+oneLine(change.Disrupts))
		}
		inHunk := false
		for line := range strings.Lines(change.Diff) {
			inHunk = inHunk || strings.HasPrefix(line, "@@")
			add(diffStyle(line, inHunk), strings.TrimSuffix(line, "\n"))
		}
	}
	if e.Ignored {
		for _, problem := range e.Errors {
			add(faint, value.Lines(problem.Cause)...)
		}
	}
	if verbosity > 0 && e.Values.Len() > 0 {
		add(faint, valueLines(e.Values)...)
	} else if failed(e) && !e.Ignored {
		add(normal, outputLines(e, "stdout")...)
		add(normal, outputLines(e, "stderr")...)
	}
	return b.String()
}

// answer is all of a command's output, or else what a module that changed nothing found.
func answer(e event.Event) string {
	var lines []string
	if stdout, isCommand := e.Values.Get("stdout"); isCommand {
		lines = shownLines(value.Text(stdout))
		lines = append(lines, outputLines(e, "stderr")...)
	} else if e.Status == event.OK && e.Message == "" {
		found := e.Values.Clone()
		found.Delete("changed")
		found.Delete("failed")
		lines = valueLines(found)
	}
	var b strings.Builder
	for _, line := range lines {
		b.WriteString(margin + Printable(line) + "\n")
	}
	return b.String()
}

func diffStyle(line string, inHunk bool) lipgloss.Style {
	switch {
	case !inHunk:
		return faint
	case line[0] == '+':
		return good
	case line[0] == '-':
		return bad
	case line[0] == '@':
		return aside
	}
	return normal
}

func valueLines(values *value.Dict) []string {
	var lines []string
	for name, v := range values.All() {
		// stdout_lines and its like only repeat their neighbours.
		if whole, split := strings.CutSuffix(value.Text(name), "_lines"); split {
			if _, repeats := values.Get(whole); repeats {
				continue
			}
		}
		if text, ok := v.(string); ok && strings.Contains(text, "\n") {
			lines = append(lines, quoted(value.Text(name), shownLines(text))...)
		} else {
			lines = append(lines, shownLines(value.Text(name)+": "+asJSON(v))...)
		}
	}
	return lines
}

// asJSON spreads a value over lines only if it is long.
func asJSON(v any) string {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if short := value.Repr(v); len(short) > 60 {
		encoder.SetIndent("", "  ")
	}
	if err := encoder.Encode(value.Plain(v)); err != nil {
		return value.Repr(v)
	}
	return text.String()
}

func outputLines(e event.Event, stream string) []string {
	v, _ := e.Values.Get(stream)
	text, _ := v.(string)
	if strings.TrimSpace(text) == "" {
		return nil
	}
	lines, total := value.LastLines(text, maxOutputLines)
	if total > len(lines) {
		stream = fmt.Sprintf("%s (last %d of %d lines; -v shows all)", stream, len(lines), total)
	}
	return quoted(stream, lines)
}

// maxShownLines is listed in docs/limits.md. Indenting millions of short lines takes gigabytes.
const maxShownLines = 1_000_000

func shownLines(text string) []string {
	lines, total := value.LastLines(text, maxShownLines)
	if total > len(lines) {
		return append([]string{fmt.Sprintf("(last %d of %d lines; --output json has all)", len(lines), total)}, lines...)
	}
	return lines
}

func quoted(title string, lines []string) []string {
	block := []string{oneLine(title) + ":"}
	for _, line := range lines {
		block = append(block, "  "+line)
	}
	return block
}
