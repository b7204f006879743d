package files

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"example.com/runner/internal/pyregex"
	"example.com/runner/runner"
)

type blockArgs struct {
	Editing
	Block          string `yaml:"block" aliases:"content" doc:"The lines between the markers. Without any, the block is removed."`
	State          string `yaml:"state" default:"present" choices:"present,absent" doc:"Whether the block should be there."`
	Marker         string `yaml:"marker" default:"# {mark} ANSIBLE MANAGED BLOCK" doc:"The line around the block, where {mark} is marker_begin or marker_end."`
	MarkerBegin    string `yaml:"marker_begin" default:"BEGIN" doc:"The mark above the block."`
	MarkerEnd      string `yaml:"marker_end" default:"END" doc:"The mark below the block."`
	PrependNewline bool   `yaml:"prepend_newline" doc:"Keep an empty line above the block."`
	AppendNewline  bool   `yaml:"append_newline" doc:"Keep an empty line below the block."`
	Inserting
}

func (a blockArgs) markers() (begin, end string) {
	return strings.ReplaceAll(a.Marker, "{mark}", a.MarkerBegin), strings.ReplaceAll(a.Marker, "{mark}", a.MarkerEnd)
}

func (a blockArgs) Validate() error {
	if begin, end := a.markers(); begin == end || strings.Contains(begin+end, "\n") {
		return runner.Hint(errors.New("the markers must be two different single lines, or the block cannot be found again"),
			"put {mark} in marker")
	}
	return cmp.Or(notEmpty("path", a.Path), a.checkAnchor(), a.check())
}

func planBlockInFile(ctx context.Context, h runner.Reader, a blockArgs) (runner.Plan, error) {
	missing := missingFails
	if a.State == "absent" {
		missing = missingIsDone
	} else if a.Create {
		missing = missingIsEmpty
	}
	return a.plan(ctx, h, missing, a.edit, &runner.Dict{})
}

func (a blockArgs) edit(text string) (edited, message string, err error) {
	lines := splitLines(text)
	begin, end := a.markers()
	index, last := -1, -1
	for i, line := range lines {
		switch strings.TrimSuffix(line, "\n") {
		case begin:
			index = i
		case end:
			last = i
		}
	}
	if index >= 0 && last >= 0 {
		index, last = min(index, last), max(index, last)
		lines = slices.Delete(lines, index, last+1)
	} else if index, err = a.blockPosition(text, lines); err != nil {
		return "", "", err
	}
	if a.State == "absent" || a.Block == "" {
		return strings.Join(lines, ""), "Block removed", nil
	}
	block := begin + "\n" + ended(a.Block) + end + "\n"
	if a.PrependNewline && index > 0 && lines[index-1] != "\n" {
		block = "\n" + block
	}
	if a.AppendNewline && index < len(lines) && lines[index] != "\n" {
		block += "\n"
	}
	return insertAt(lines, index, block), "Block inserted", nil
}

var multilineFlag = regexp.MustCompile(`^\(\?[a-zA-Z]*m[a-zA-Z]*\)`)

// blockPosition searches the whole text, not each line, for an anchor that starts with (?m).
func (a blockArgs) blockPosition(text string, lines []string) (int, error) {
	if !multilineFlag.MatchString(a.anchor()) {
		return a.position(lines, false)
	}
	expression, err := pyregex.Compile(a.anchor(), 0)
	if err != nil {
		return 0, err
	}
	match, err := expression.Search(text)
	if match == nil {
		return len(lines), err
	}
	start, end := match.Span(0)
	if a.InsertAfter != "" {
		return min(strings.Count(text[:end], "\n")+1, len(lines)), nil
	}
	return strings.Count(text[:start], "\n"), nil
}
