package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"example.com/runner/internal/pyregex"
	"example.com/runner/internal/value"
	"example.com/runner/runner"
)

type lineArgs struct {
	Editing
	Line         *string `yaml:"line" aliases:"value" doc:"The line."`
	State        string  `yaml:"state" default:"present" choices:"present,absent" doc:"Whether the line should be there. Absent removes every match."`
	Regexp       *string `yaml:"regexp" aliases:"regex" doc:"A regular expression for the line to replace: the last that matches."`
	SearchString *string `yaml:"search_string" doc:"As regexp, but plain text."`
	Backrefs     bool    `yaml:"backrefs" doc:"Fill \\1 and \\g<name> in line from the match, and do nothing without one."`
	FirstMatch   bool    `yaml:"firstmatch" doc:"Take the first line that matches, not the last."`
	Inserting
}

func (a lineArgs) Validate() error {
	switch {
	case a.Regexp != nil && a.SearchString != nil:
		return errors.New("give regexp or search_string, not both")
	case a.State == "present" && a.Line == nil:
		return errors.New("line is required with state: present")
	case a.State == "present" && a.Backrefs && a.Regexp == nil:
		return errors.New("backrefs needs a regexp")
	case a.Line == nil && a.Regexp == nil && a.SearchString == nil:
		return errors.New("line, regexp or search_string is required with state: absent")
	}
	pattern, _ := a.pattern()
	_, err := pyregex.Compile(pattern, 0)
	return cmp.Or(err, notEmpty("path", a.Path), a.checkAnchor(), a.check())
}

func (a lineArgs) pattern() (pattern string, given bool) {
	switch {
	case a.Regexp != nil:
		return *a.Regexp, true
	case a.SearchString != nil:
		return pyregex.Escape(*a.SearchString), true
	}
	return "", false
}

func planLineInFile(ctx context.Context, h runner.Reader, a lineArgs) (runner.Plan, error) {
	if pattern, given := a.pattern(); given && pattern == "" {
		h.Warn("an empty regexp or search_string matches every line of %s", a.Path)
	}
	values := value.NewDict("backup", "")
	switch {
	case a.State == "absent":
		return a.plan(ctx, h, missingIsDone, func(text string) (string, string, error) {
			edited, found, err := a.remove(text)
			values.Set("found", found)
			return edited, fmt.Sprintf("%d line(s) removed", found), err
		}, values)
	case a.Create:
		return a.plan(ctx, h, missingIsEmpty, a.keep, values)
	}
	return a.plan(ctx, h, missingFails, a.keep, values)
}

func (a lineArgs) keep(text string) (edited, message string, err error) {
	lines, line, index := splitLines(text), *a.Line, -1
	if pattern, given := a.pattern(); given {
		var match *pyregex.Match
		if index, match, err = findLine(lines, pattern, a.FirstMatch); err == nil && match != nil && a.Backrefs {
			line, err = match.Expand(line)
		}
		if err != nil {
			return "", "", err
		}
	}
	if index < 0 {
		for i, existing := range lines {
			if bare(existing) == line {
				index = i
			}
		}
	}
	// Text of several lines equals no single one, yet must not be added again.
	if strings.Contains(line, "\n") && strings.Contains("\n"+text, "\n"+ended(line)) && (index < 0 || strings.Contains("\n"+ended(line), "\n"+lines[index])) {
		return text, "", nil
	}
	if index >= 0 {
		lines[index] = ended(line)
		return strings.Join(lines, ""), "line replaced", nil
	}
	if a.Backrefs {
		return text, "", nil
	}
	if index, err = a.position(lines, a.FirstMatch); err != nil {
		return "", "", err
	}
	return insertAt(lines, index, ended(line)), "line added", nil
}

func (a lineArgs) remove(text string) (edited string, found int, err error) {
	pattern, given := a.pattern()
	expression, err := pyregex.Compile(pattern, 0)
	if err != nil {
		return "", 0, err
	}
	var kept strings.Builder
	for line := range strings.Lines(text) {
		var match *pyregex.Match
		if given {
			if match, err = expression.Search(line); err != nil {
				return "", 0, err
			}
		}
		if match != nil || !given && bare(line) == *a.Line {
			found++
		} else {
			kept.WriteString(line)
		}
	}
	return kept.String(), found, nil
}
