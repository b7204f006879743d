package files

import (
	"cmp"
	"context"
	"fmt"
	"strings"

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
	query := hostfs.ReadToEdit(e.Path)
	query.Expand, query.Attrs = true, e.Attrs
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
	file, err := e.file(hostfs.Text(edited), info)
	if err != nil {
		return runner.Plan{}, err
	}
	changes, err := hostfs.Edit{File: file, Text: func(old string) (string, error) {
		edited, _, err := edit.keepingLineEnds(old)
		return edited, err
	}}.ChangesTo(edited, info)
	if err != nil {
		return runner.Plan{}, err
	}
	if edited == info.Content {
		if message = ""; len(changes) > 0 && info.Exists() {
			message = "ownership, perms or SE linux context changed"
		}
	}
	values.Set("msg", message)
	if _, describes := values.Get("path"); describes { // Ansible describes any path that a module returns
		values.Set("msg", cmp.Or(message, "OK"))
		changes = hostfs.Described(values, info, changes).Changes
	}
	if file.Backup != "" {
		// Ansible's lineinfile has its own name for it.
		values.Update(value.NewDict("backup_file", file.Backup, "backup", file.Backup))
	}
	return runner.Plan{Changes: changes, Values: values, Deferred: e.Unknown(info)}, nil
}
