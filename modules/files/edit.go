package files

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"example.com/runner/internal/pyregex"
	"example.com/runner/internal/value"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

// Editing is the arguments of the modules that edit a text file.
type Editing struct {
	Path string `yaml:"path" aliases:"dest,destfile,name" required:"true" doc:"The file to edit. A link is followed."`
	Writing
	Encoding string `yaml:"encoding" default:"utf-8" choices:"utf-8" doc:"The file's encoding. Bytes that do not fit it are kept."`
}

// whenMissing is what an editor does about a file that is not there.
type whenMissing int

const (
	missingFails whenMissing = iota
	missingIsEmpty
	missingIsDone
)

// editor turns a file's text into what it should be, and says what it did, if anything.
type editor func(text string) (edited, message string, err error)

// keepingLineEnds lets $ match in a file whose lines all end in CRLF, and gives new lines that end too.
func (edit editor) keepingLineEnds(text string) (edited, message string, err error) {
	if count := strings.Count(text, "\r\n"); count == 0 || count != strings.Count(text, "\n") {
		return edit(text)
	}
	edited, message, err = edit(strings.ReplaceAll(text, "\r\n", "\n"))
	return strings.ReplaceAll(edited, "\n", "\r\n"), message, err
}

func (e Editing) plan(ctx context.Context, h runner.Reader, missing whenMissing, edit editor, values *runner.Dict) (runner.Plan, error) {
	query := hostfs.Read(e.Path)
	query.Expand, query.Hash, query.Attrs = true, hostfs.SHA256, e.Attrs
	info, err := query.Ask(ctx, h)
	switch {
	case err != nil:
		return runner.Plan{}, err
	case !info.Exists() && missing == missingIsDone:
		return runner.Plan{Values: value.NewDict("msg", "file not present")}, nil
	case !info.Exists() && missing == missingFails:
		return runner.Plan{Values: value.NewDict("rc", 257), Deferred: fmt.Errorf("the file %s does not exist", info.Path)}, nil
	case info.Exists() && info.Kind != hostfs.Regular:
		return runner.Plan{Values: value.NewDict("rc", 256)}, fmt.Errorf("%s is a %s, not a file", info.Path, info.Kind)
	}
	edited, message, err := edit.keepingLineEnds(info.Content)
	if err != nil {
		return runner.Plan{}, err
	}
	changes, backup, err := e.changes(hostfs.Text(edited), info)
	if err != nil {
		return runner.Plan{}, err
	}
	if edited == info.Content {
		if message = ""; len(changes) > 0 && info.Exists() {
			message = "ownership, perms or SE linux context changed"
		}
	}
	values.Set("msg", message)
	if backup != "" {
		// Ansible's lineinfile has its own name for it.
		values.Update(value.NewDict("backup_file", backup, "backup", backup))
	}
	return runner.Plan{Changes: changes, Values: values, Deferred: e.Unknown(info)}, nil
}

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
		return fmt.Errorf("give insertafter or insertbefore, not both")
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
