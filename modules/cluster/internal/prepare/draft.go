package prepare

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"example.com/runner/modules/internal/hostcmd"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

// marker opens every file that is wholly ours.
const marker = "Written by runner, format 1. Changes here are overwritten."

// draft is a plan in the making. Decisions add to it without touching the host.
type draft struct {
	files    files
	changes  []runner.Change
	warnings []string
	refusals []error
}

func (d *draft) add(changes ...runner.Change) { d.changes = append(d.changes, changes...) }

// take adds what a planner returned, and reports whether that was any change.
func (d *draft) take(changes []runner.Change, err error) bool {
	d.add(changes...)
	if err != nil {
		d.refusals = append(d.refusals, err)
	}
	return len(changes) > 0
}

func (d *draft) refuse(hint, format string, args ...any) {
	d.refusals = append(d.refusals, runner.Hint(fmt.Errorf(format, args...), "%s", hint))
}

func (d *draft) warn(format string, args ...any) {
	d.warnings = append(d.warnings, fmt.Sprintf(format, args...))
}

// edit gives a file that was read new text, and reports whether that changes it. One that exists
// keeps its attributes.
func (d *draft) edit(path string, text func(old string) string) bool {
	edit := hostfs.Editing(d.files.at(path), text)
	edit.UnsafeWrites = path == hostsFile || path == hostnameFile
	if !d.files.at(path).Exists() {
		edit.Mode = "0644"
	}
	return d.take(edit.Changes(d.files.at(path)))
}

// write is edit for text that does not depend on the old.
func (d *draft) write(path, text string) bool {
	return d.edit(path, func(string) string { return text })
}

// own is write for a file that is wholly ours.
func (d *draft) own(path string, lines ...string) bool {
	return d.write(path, "# "+marker+"\n"+strings.Join(lines, "\n")+"\n")
}

func (d *draft) run(summary string, args ...string) { d.add(hostcmd.Change(summary, args...)) }

func (d *draft) do(summary string, command runner.Command) {
	d.add(runner.Change{Summary: summary, Apply: func(ctx context.Context, h runner.Writer) error { return h.Do(ctx, command) }})
}

// plan reports the warnings, and gives all refusals together.
func (d *draft) plan(h runner.Reader, values any) (runner.Plan, error) {
	for _, warning := range d.warnings {
		h.Warn("%s", warning)
	}
	if err := errors.Join(d.refusals...); err != nil {
		return runner.Plan{}, err
	}
	return runner.Plan{Changes: d.changes, Values: values}, nil
}
