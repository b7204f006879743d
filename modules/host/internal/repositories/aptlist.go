package repositories

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/runner/internal/value"
	"example.com/runner/modules/internal/hostcmd"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/packages"
	"example.com/runner/modules/internal/steps"
	"example.com/runner/runner"
)

const sourcesFolder = "/etc/apt/sources.list.d/"

type aptRepositoryArgs struct {
	Repo               string      `yaml:"repo" required:"true" doc:"The line, such as: deb https://example.com/debian stable main"`
	State              string      `yaml:"state" default:"present" choices:"present,absent" doc:"Whether some list has it."`
	Filename           string      `yaml:"filename" doc:"The file for a new line, without .list. Default: made from the address."`
	Mode               hostfs.Mode `yaml:"mode" doc:"The permissions of the files that are written. Default: 0644 for a new one."`
	UpdateCache        bool        `yaml:"update_cache" aliases:"update-cache" default:"true" doc:"Refresh the index after a change, and undo the change if that fails."`
	UpdateCacheRetries int         `yaml:"update_cache_retries" default:"5" doc:"How often to try the refresh."`
	InstallPythonApt   bool        `yaml:"install_python_apt" doc:"Makes no difference: Python is not used."`
}

func (a aptRepositoryArgs) Validate() error {
	switch source, enabled := parseSource(a.Repo); {
	case strings.HasPrefix(a.Repo, "ppa:"):
		return runner.Hint(fmt.Errorf("ppa: names are %w", runner.ErrNotSupported), "give the PPA's address and key to deb822_repository")
	case !enabled || len(strings.Fields(sourceOptions.ReplaceAllString(source, ""))) < 3:
		return errors.New("repo must be deb or deb-src, an address and a suite")
	case strings.Contains(a.Filename, "/"):
		return fmt.Errorf("filename %q has a slash", a.Filename)
	}
	return hostcmd.CheckLines(strings.TrimSpace(a.Repo))
}

// parseSource is a line's source with single blanks and no comment; empty if it has none.
func parseSource(line string) (source string, enabled bool) {
	line, disabled := strings.CutPrefix(strings.TrimSpace(line), "#")
	line, _, _ = strings.Cut(line, "#")
	words := strings.Fields(line)
	if len(words) == 0 || words[0] != "deb" && words[0] != "deb-src" {
		return "", false
	}
	return strings.Join(words, " "), !disabled
}

var (
	sourceOptions = regexp.MustCompile(`\[[^\]]*\]`)
	schemeAndUser = regexp.MustCompile(`^\w+://([^/]*@)?`)
	notNamePart   = regexp.MustCompile(`[^A-Za-z0-9]+`)
)

func (a aptRepositoryArgs) file() string {
	address := strings.Fields(sourceOptions.ReplaceAllString(a.Repo, ""))[1]
	derived := strings.Trim(notNamePart.ReplaceAllString(schemeAndUser.ReplaceAllString(address, ""), "_"), "_")
	return sourcesFolder + cmp.Or(a.Filename, derived) + ".list"
}

// edit returns the new text of each list that must change, by path.
func (a aptRepositoryArgs) edit(lists map[string]string) map[string]string {
	wanted, _ := parseSource(a.Repo)
	edited, present := map[string]string{}, false
	rewrite := func(replace func(line string, enabled bool) string) {
		for _, file := range slices.Sorted(maps.Keys(lists)) {
			var text string
			for line := range strings.Lines(lists[file]) {
				if source, enabled := parseSource(line); source == wanted {
					line = replace(line, enabled)
				}
				text += line
			}
			if text != lists[file] {
				edited[file] = text
			}
		}
	}
	rewrite(func(line string, enabled bool) string {
		if present = present || enabled; enabled && a.State == "absent" {
			return ""
		}
		return line
	})
	if a.State == "absent" {
		return edited
	}
	rewrite(func(line string, _ bool) string {
		if !present {
			line, present = strings.TrimLeft(line, "# \t"), true
		}
		return line
	})
	if !present {
		edited[a.file()] = hostfs.AppendLine(lists[a.file()], wanted)
	}
	return edited
}

const listsScript = `for file in /etc/apt/sources.list ` + sourcesFolder + `*.list; do
	[ ! -e "$file" ] || { printf '%s\0' "$file" && cat -- "$file" && printf '\0'; } || exit
done`

// readLists gives the text of each list, by path, and says whether an interrupted run owes the refresh.
func (a aptRepositoryArgs) readLists(ctx context.Context, h runner.Reader) (lists map[string]string, owed bool, err error) {
	read := runner.Command{Script: listsScript}
	results, err := h.ReadAll(ctx, read, a.unrefreshed().Check())
	if err != nil {
		return nil, false, err
	}
	lists = map[string]string{}
	for pair := range slices.Chunk(strings.Split(results[0].Stdout, "\x00"), 2) {
		if len(pair) == 2 {
			lists[pair[0]] = pair[1]
		}
	}
	return lists, results[1].Exit == 0, runner.ExitError(read, results[0])
}

func (a aptRepositoryArgs) unrefreshed() hostfs.Unfinished {
	source, _ := parseSource(a.Repo)
	return hostfs.UnfinishedIn("/etc/apt", source)
}

func planAptRepository(ctx context.Context, h runner.Reader, a aptRepositoryArgs) (plan runner.Plan, err error) {
	lists, owed, err := a.readLists(ctx, h)
	if err != nil {
		return plan, err
	}
	edited := a.edit(lists)
	files := slices.Sorted(maps.Keys(edited))
	added, removed := []any{}, []any{}
	for _, file := range files {
		if lists[file] == "" {
			added = append(added, file)
		} else if edited[file] == "" {
			removed = append(removed, file)
		}
	}
	plan.Values = value.NewDict("repo", a.Repo, "state", a.State, "sources_added", added, "sources_removed", removed)
	if len(files) == 0 && a.Mode != "" && a.isIn(lists[a.file()]) {
		files = []string{a.file()} // for its mode
	}
	var undoings []func(context.Context, runner.Writer) error
	for _, file := range files {
		info, err := hostfs.ReadToEdit(file).Ask(ctx, h)
		if err != nil {
			return plan, err
		}
		changes, err := a.changes(lists, file, info)
		if err != nil {
			return plan, err
		}
		if plan.Add(changes...); len(edited) > 0 {
			undoings = append(undoings, func(ctx context.Context, h runner.Writer) error { return a.undo(ctx, h, info, edited[file]) })
		}
	}
	if a.UpdateCache && (len(edited) > 0 || owed) {
		plan.Add(a.refresh(undoings))
	}
	return plan, nil
}

func (a aptRepositoryArgs) isIn(list string) bool {
	a.State = "absent"
	return len(a.edit(map[string]string{"": list})) > 0
}

// editOne is the new text of one of the lists, which now holds old.
func (a aptRepositoryArgs) editOne(lists map[string]string, file, old string) string {
	now := maps.Clone(lists)
	now[file] = old
	if text, edited := a.edit(now)[file]; edited {
		return text
	}
	return old
}

func (a aptRepositoryArgs) changes(lists map[string]string, file string, info hostfs.Info) ([]runner.Change, error) {
	edit := hostfs.Editing(info, func(old string) string { return a.editOne(lists, file, old) })
	if edit.RemoveBlank = true; a.UpdateCache {
		edit.Begins = a.unrefreshed()
	}
	if edit.Mode = a.Mode; !info.Exists() {
		edit.Mode = cmp.Or(a.Mode, "0644")
	}
	return edit.Changes(info)
}

func (a aptRepositoryArgs) refresh(undoings []func(context.Context, runner.Writer) error) runner.Change {
	return runner.Change{Summary: "refresh the package index", Apply: func(ctx context.Context, h runner.Writer) error {
		failure := packages.UpdateIndex(ctx, h, a.UpdateCacheRetries)
		if failure != nil && len(undoings) == 0 {
			return failure
		}
		if failure != nil {
			// Left in place, a broken source would fail every later refresh.
			for _, undo := range undoings {
				if err := undo(ctx, h); err != nil {
					return fmt.Errorf("%w; nor could the change be undone: %s", failure, err.Error())
				}
			}
		}
		return errors.Join(failure, h.Do(ctx, a.unrefreshed().Finish()))
	}}
}

// undo gives a list back its old text and rights, and keeps what others have written there since.
func (a aptRepositoryArgs) undo(ctx context.Context, h runner.Writer, before hostfs.Info, written string) error {
	now, err := hostfs.ReadToEdit(before.Path).Ask(ctx, h.Reader)
	if err != nil {
		return err
	}
	edit := hostfs.Editing(now, func(text string) string {
		if since, ours := strings.CutPrefix(text, written); ours || !now.Exists() {
			return before.Content + since
		}
		if a.State == "absent" {
			return hostfs.AppendLine(text, strings.TrimSpace(a.Repo))
		}
		return aptRepositoryArgs{Repo: a.Repo, State: "absent"}.editOne(map[string]string{}, before.Path, text)
	})
	if edit.RemoveBlank = true; before.Exists() {
		edit.Attrs = hostfs.Attrs{Mode: hostfs.Octal(before.Perm), Owner: strconv.Itoa(before.UID), Group: strconv.Itoa(before.GID)}
	}
	changes, err := edit.ChangesOfText(now)
	if err != nil {
		return err
	}
	return steps.Apply(ctx, h, changes...)
}
