package files

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"example.com/runner/internal/pyregex"
)

// Inserting says where new text goes.
type Inserting struct {
	InsertAfter  string `yaml:"insertafter" doc:"Put new text after the last line that matches this regular expression; at the end if none does, or for EOF."`
	InsertBefore string `yaml:"insertbefore" doc:"Put new text before the last line that matches; at the end if none does, and at the start for BOF."`
	Create       bool   `yaml:"create" doc:"Create the file and its directory if they are missing."`
}

func (i Inserting) anchor() string {
	if i.InsertAfter == "EOF" || i.InsertAfter == "BOF" || i.InsertBefore == "BOF" {
		return ""
	}
	return cmp.Or(i.InsertAfter, i.InsertBefore)
}

func (i Inserting) checkAnchor() error {
	if i.InsertAfter != "" && i.InsertBefore != "" {
		return errors.New("give insertafter or insertbefore, not both")
	}
	_, err := pyregex.Compile(i.anchor(), 0)
	return err
}

// position is the index that new text gets among lines.
func (i Inserting) position(lines []string, first bool) (int, error) {
	if i.InsertAfter == "BOF" || i.InsertBefore == "BOF" {
		return 0, nil
	}
	if i.anchor() == "" {
		return len(lines), nil
	}
	index, _, err := findLine(lines, i.anchor(), first)
	switch {
	case index < 0:
		return len(lines), err
	case i.InsertAfter != "":
		return index + 1, nil
	}
	return index, nil
}

// findLine returns the last line that matches, or the first; -1 if none does.
func findLine(lines []string, pattern string, first bool) (int, *pyregex.Match, error) {
	expression, err := pyregex.Compile(pattern, 0)
	if err != nil {
		return -1, nil, err
	}
	order := slices.Backward(lines)
	if first {
		order = slices.All(lines)
	}
	for index, line := range order {
		if match, err := expression.Search(line); err != nil {
			return -1, nil, err
		} else if match != nil {
			return index, match, nil
		}
	}
	return -1, nil, nil
}

// splitLines keeps the line ends.
func splitLines(text string) []string { return slices.Collect(strings.Lines(text)) }

func bare(line string) string { return strings.TrimRight(line, "\r\n") }

func ended(line string) string { return strings.TrimSuffix(line, "\n") + "\n" }

// insertAt joins lines with more at index, after ending the line before it.
func insertAt(lines []string, index int, more string) string {
	before := strings.Join(lines[:index], "")
	if before != "" && more != "" {
		before = ended(before)
	}
	return before + more + strings.Join(lines[index:], "")
}
