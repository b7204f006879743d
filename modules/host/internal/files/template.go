package files

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"example.com/runner/runner"
)

type templateArgs struct {
	Src string `yaml:"src" required:"true" doc:"The template, looked for under templates/. Mode preserve keeps its mode."`
	Placing
	TrimBlocks      bool   `yaml:"trim_blocks" default:"true" doc:"Drop the newline after a statement."`
	LstripBlocks    bool   `yaml:"lstrip_blocks" doc:"Drop the indent before a statement."`
	NewlineSequence string `yaml:"newline_sequence" doc:"What ends a line: \\n (the default), \\r or \\r\\n."`
	OutputEncoding  string `yaml:"output_encoding" default:"utf-8" choices:"utf-8" doc:"The file's encoding."`
	VariableStart   string `yaml:"variable_start_string" doc:"What starts an expression, in place of two braces."`
	VariableEnd     string `yaml:"variable_end_string" doc:"What ends an expression."`
	BlockStart      string `yaml:"block_start_string" doc:"What starts a statement."`
	BlockEnd        string `yaml:"block_end_string" doc:"What ends a statement."`
	CommentStart    string `yaml:"comment_start_string" doc:"What starts a comment."`
	CommentEnd      string `yaml:"comment_end_string" doc:"What ends a comment."`
}

var newlines = map[string]string{"": "\n", "\n": "\n", `\n`: "\n", "\r": "\r", `\r`: "\r", "\r\n": "\r\n", `\r\n`: "\r\n"}

func (a templateArgs) Validate() error {
	if newlines[a.NewlineSequence] == "" {
		return fmt.Errorf(`newline_sequence is %q, not \n, \r or \r\n`, a.NewlineSequence)
	}
	return cmp.Or(notEmpty("src", a.Src), notEmpty("dest", a.Dest), a.check())
}

func planTemplate(ctx context.Context, h runner.Reader, a templateArgs) (runner.Plan, error) {
	name, err := h.FindFile("templates", a.Src)
	if err != nil {
		return runner.Plan{}, err
	}
	stat, err := os.Stat(name)
	if err != nil {
		return runner.Plan{}, err
	}
	text, err := h.Render(name, runner.TemplateOptions{
		KeepBlockNewlines: !a.TrimBlocks, StripBlockIndent: a.LstripBlocks,
		VariableStart: a.VariableStart, VariableEnd: a.VariableEnd,
		BlockStart: a.BlockStart, BlockEnd: a.BlockEnd,
		CommentStart: a.CommentStart, CommentEnd: a.CommentEnd,
	})
	if err != nil {
		return runner.Plan{}, err
	}
	if newline := newlines[a.NewlineSequence]; newline != "\n" {
		text = strings.NewReplacer("\r\n", newline, "\n", newline).Replace(text)
	}
	return a.place(ctx, h, textSource(filepath.Base(name), text, permOf(stat.Mode())))
}
