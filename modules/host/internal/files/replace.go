package files

import (
	"cmp"
	"context"
	"fmt"

	"example.com/runner/internal/pyregex"
	"example.com/runner/internal/value"
	"example.com/runner/runner"
)

type replaceArgs struct {
	Editing
	Regexp  string `yaml:"regexp" required:"true" doc:"The regular expression. ^ and $ match at every line."`
	Replace string `yaml:"replace" doc:"What replaces each match, with \\1 and \\g<name> for its groups. By default nothing."`
	After   string `yaml:"after" doc:"Replace only after the first match of this regular expression, in which a dot also matches a newline."`
	Before  string `yaml:"before" doc:"Replace only before this regular expression: its last match, or the first that follows after."`
}

func (a replaceArgs) Validate() error {
	_, regexpErr := pyregex.Compile(a.Regexp, pyregex.Multiline)
	_, sectionErr := a.sectionPattern()
	return cmp.Or(regexpErr, sectionErr, notEmpty("path", a.Path), a.check())
}

func planReplace(ctx context.Context, h runner.Reader, a replaceArgs) (runner.Plan, error) {
	return a.plan(ctx, h, missingFails, a.edit, value.NewDict("rc", 0))
}

func (a replaceArgs) sectionPattern() (*pyregex.Regexp, error) {
	section := "(?P<subsection>.*)"
	switch {
	case a.After != "" && a.Before != "":
		section = "(?P<subsection>.*?)"
	case a.After == "":
		section = `\A` + section // spares a search from every position when before is not there
	}
	return pyregex.Compile(a.After+section+a.Before, pyregex.DotAll)
}

// section is the part of text between after and before; start is -1 if there is none.
func (a replaceArgs) section(text string) (start, end int, err error) {
	if a.After == "" && a.Before == "" {
		return 0, len(text), nil
	}
	pattern, err := a.sectionPattern()
	if err != nil {
		return -1, -1, err
	}
	match, err := pattern.Search(text)
	if match == nil {
		return -1, -1, err
	}
	group, err := pattern.GroupNumber("subsection")
	start, end = match.Span(group)
	return start, end, err
}

func (a replaceArgs) edit(text string) (edited, message string, err error) {
	start, end, err := a.section(text)
	if err != nil || start < 0 {
		return text, "", err
	}
	expression, err := pyregex.Compile(a.Regexp, pyregex.Multiline)
	if err != nil {
		return "", "", err
	}
	replaced, count, err := expression.Sub(text[start:end], a.Replace, 0)
	return text[:start] + replaced + text[end:], fmt.Sprintf("%d replacements made", count), err
}
