// Package hostcmd builds the command lines of modules that drive a host's own tools.
package hostcmd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/runner/runner"
)

// Line is a program and its arguments.
type Line []string

// Option adds an option and its value, unless the value is empty.
func (l Line) Option(name, value string) Line { return l.If(value != "", name, value) }

// If adds words on a condition.
func (l Line) If(condition bool, words ...string) Line {
	if !condition {
		return l
	}
	return l.With(words...)
}

// With adds words, and leaves l as it is.
func (l Line) With(words ...string) Line { return slices.Concat(l, words) }

// Command runs the line in English, so that its answers can be read.
func (l Line) Command() runner.Command {
	return runner.Command{Args: l, Env: map[string]string{"LC_ALL": "C"}}
}

// Change runs a program that must succeed.
func Change(summary string, args ...string) runner.Change {
	return runner.Change{Summary: summary, Apply: func(ctx context.Context, h runner.Writer) error { return h.Run(ctx, args...) }}
}

// NeedRoot begins a script to which much would look absent without root. Owning /etc saves asking id.
const NeedRoot = `[ -O /etc ] || [ "$(id -u)" = 0 ] || { echo 'this needs root; set become: true' >&2; exit 1; }
`

// NotInstalled is the exit status for a program that the host lacks.
const NotInstalled = 127

// Lacking defers a task whose program an earlier task may install.
func Lacking(program string) runner.Plan {
	return runner.Plan{Deferred: runner.Hint(fmt.Errorf("the host has no %s", program), "install it first")}
}

// CheckName refuses a name that a tool would take for an option, or a file for more than one field.
func CheckName(argument, name string) error {
	if name == "" || name[0] == '-' || strings.ContainsAny(name, ":/ \t\r\n\x00") {
		return fmt.Errorf("%s %q is not a name", argument, name)
	}
	return nil
}

// CheckLines refuses texts that would not stay on their line in a file.
func CheckLines(texts ...string) error {
	if slices.ContainsFunc(texts, func(text string) bool { return strings.ContainsAny(text, "\r\n\x00") }) {
		return errors.New("an argument that must be one line has a line break")
	}
	return nil
}
