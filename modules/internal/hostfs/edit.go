package hostfs

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"example.com/runner/runner"
)

// ReadToEdit asks for all that an Edit needs.
func ReadToEdit(path string) Query {
	query := Read(path)
	query.Hash = SHA256
	return query
}

// Edit gives a file text that is made from its old text, and loses nothing that others write meanwhile.
// If the file is no longer what was read, the change fails with runner.ErrStale.
type Edit struct {
	// File says how it is written. Its Path and Content are not used.
	File
	// Text may be called again, with a text that has grown.
	Text func(old string) (string, error)
	// RemoveBlank removes a file that the edit leaves blank.
	RemoveBlank bool
}

// SystemFile keeps the mode of a file that exists. A new one is writable only by its owner.
func SystemFile(info Info) File {
	if info.Exists() {
		return File{}
	}
	return File{Attrs: Attrs{Mode: Octal(0o644 &^ info.Umask)}}
}

// Editing is an Edit of a system file that cannot fail.
func Editing(file Info, text func(old string) string) Edit {
	return Edit{File: SystemFile(file), Text: func(old string) (string, error) { return text(old), nil }}
}

// Rewrite edits a system file. It makes no empty one.
func Rewrite(file Info, text func(old string) string) ([]runner.Change, error) {
	return Editing(file, text).ChangesOfText(file)
}

// ChangesOfText is Changes, but none if the text stays as it is, or empty for a missing file.
func (e Edit) ChangesOfText(info Info) ([]runner.Change, error) {
	text, err := e.Text(info.Content)
	if err != nil || text == info.Content {
		return nil, err
	}
	return e.ChangesTo(text, info)
}

// Changes edits the file that info, an answer to ReadToEdit, describes.
func (e Edit) Changes(info Info) ([]runner.Change, error) {
	text, err := e.Text(info.Content)
	if err != nil {
		return nil, err
	}
	return e.ChangesTo(text, info)
}

// ChangesTo is Changes for a caller that has already made the new text.
func (e Edit) ChangesTo(text string, info Info) ([]runner.Change, error) {
	changes, err := e.replace(text, info, false)
	if err != nil || info.Kind != Regular || text == info.Content {
		return changes, err
	}
	if e.RemoveBlank && strings.TrimSpace(text) == "" {
		changes[0] = e.removal(info)
	}
	apply := changes[0].Apply
	changes[0].Brief = false
	changes[0].Apply = func(ctx context.Context, h runner.Writer) error {
		if err := apply(ctx, h); !errors.Is(err, runner.ErrStale) {
			return err
		}
		return e.applyToGrowing(ctx, h, info)
	}
	return changes, nil
}

func (e Edit) replace(text string, info Info, growing bool) ([]runner.Change, error) {
	e.Content, e.OnlyNew = Text(text), true
	return e.changes(info, guardVars(info, growing))
}

func guardVars(info Info, growing bool) Vars {
	return Vars{"was": info.Digest, "size": strconv.Itoa(len(info.Content)), "growing": Flag(growing)}
}

// applyToGrowing is for a file that is appended to, perhaps so often that no new plan would be in time.
// It edits the lines so far. Those that follow are put after them, as if the edit had come first.
func (e Edit) applyToGrowing(ctx context.Context, h runner.Writer, planned Info) error {
	query := ReadToEdit(planned.Path)
	query.Attrs = e.Attrs
	now, err := query.Ask(ctx, h.Reader)
	if err != nil {
		return err
	}
	if len(now.Content) <= len(planned.Content) || !strings.HasPrefix(now.Content, planned.Content) {
		return stale(planned.Path)
	}
	// A writer may be in the middle of a line.
	if now.Content = now.Content[:strings.LastIndexByte(now.Content, '\n')+1]; len(now.Content) <= len(planned.Content) {
		return stale(planned.Path)
	}
	now.Digest = SHA256.Sum(now.Content)
	text, err := e.Text(now.Content)
	if err != nil || text == now.Content || text != "" && !strings.HasSuffix(text, "\n") {
		return stale(planned.Path)
	}
	changes, err := e.replace(text, now, true)
	if err != nil {
		return err
	}
	return ApplyAll(ctx, h, changes)
}

const removeScript = guardFunctions + `hold_as_read
umask 077
[ -z "$backup" ] || cat <"$path" >"$backup" || exit
` + Uninterrupted + `[ -z "$unfinished" ] || printf '' >"$unfinished" || exit
still_held || exit 119
rm -f -- "$path" || exit
rescue_late
`

func (e Edit) removal(info Info) runner.Change {
	vars := guardVars(info, false)
	vars["path"], vars["backup"], vars["unfinished"] = info.Path, e.Backup, string(e.Begins)
	change := stateChange("remove "+info.Path, info, string(Missing), removeScript, vars)
	change.Apply = func(ctx context.Context, h runner.Writer) error {
		command := Script(removeScript, vars)
		result, err := h.Exec(ctx, command)
		if err != nil {
			return err
		}
		if result.Exit == exitStale {
			return stale(info.Path)
		}
		return withRemedy(runner.ExitError(command, result))
	}
	return change
}

// AppendLine adds a line to a text whose last line may lack its end.
func AppendLine(text, line string) string {
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return text + line + "\n"
}
