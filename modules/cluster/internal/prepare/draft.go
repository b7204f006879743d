package prepare

import (
	"fmt"
	"strings"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/distro/installer"
	"example.com/runner/modules/internal/hostcmd"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

// marker opens every file that is wholly ours.
const marker = "Written by runner, format 1. Changes here are overwritten."

// draft is a plan in the making. Decisions add to it without touching the host.
type draft struct {
	installer.Draft
	files    files
	warnings []string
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
	return d.Take(edit.Changes(d.files.at(path)))
}

// write is edit for text that does not depend on the old.
func (d *draft) write(path, text string) bool {
	return d.edit(path, func(string) string { return text })
}

// own is write for a file that is wholly ours.
func (d *draft) own(path string, lines ...string) bool {
	return d.write(path, "# "+marker+"\n"+strings.Join(lines, "\n")+"\n")
}

func (d *draft) run(summary string, args ...string) { d.Add(hostcmd.Change(summary, args...)) }

// plan reports the warnings, and gives all refusals together.
func (d *draft) plan(h runner.Reader, values any) (runner.Plan, error) {
	cluster.Warn(h, d.warnings)
	return runner.Plan{Changes: d.Changes, Values: values}, d.Err
}
