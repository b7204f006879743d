package repositories

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"example.com/runner/internal/value"
	"example.com/runner/modules/internal/hostcmd"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/packages"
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
		return runner.Hint(errors.New("ppa: names are not supported"), "give the PPA's address and key to deb822_repository")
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

func planAptRepository(ctx context.Context, h runner.Reader, a aptRepositoryArgs) (plan runner.Plan, err error) {
	read := runner.Command{Script: listsScript}
	result, err := h.Read(ctx, read)
	if err := cmp.Or(err, runner.ExitError(read, result)); err != nil {
		return plan, err
	}
	lists := map[string]string{}
	for pair := range slices.Chunk(strings.Split(result.Stdout, "\x00"), 2) {
		if len(pair) == 2 {
			lists[pair[0]] = pair[1]
		}
	}
	edited := a.edit(lists)
	added, removed, old := []any{}, []any{}, map[string]string{}
	for _, file := range slices.Sorted(maps.Keys(edited)) {
		if old[file] = lists[file]; old[file] == "" {
			added = append(added, file)
		} else if edited[file] == "" {
			removed = append(removed, file)
		}
	}
	plan.Values = value.NewDict("repo", a.Repo, "state", a.State, "sources_added", added, "sources_removed", removed)
	if plan.Changes, err = a.write(ctx, h, edited); len(edited) > 0 && a.UpdateCache {
		plan.Add(runner.Change{Summary: "refresh the package index", Apply: func(ctx context.Context, h runner.Writer) error {
			failure := packages.UpdateIndex(ctx, h, a.UpdateCacheRetries)
			if failure == nil {
				return nil
			}
			// Left in place, a broken source would fail every later refresh.
			undo, err := aptRepositoryArgs{}.write(ctx, h.Reader, old)
			return errors.Join(failure, err, hostfs.ApplyAll(ctx, h, undo))
		}})
	}
	return plan, err
}

func (a aptRepositoryArgs) write(ctx context.Context, h runner.Reader, texts map[string]string) (all []runner.Change, err error) {
	for _, file := range slices.Sorted(maps.Keys(texts)) {
		info, err := hostfs.ReadToEdit(file).Ask(ctx, h)
		if err != nil {
			return nil, err
		}
		changes, err := hostfs.RewriteOrRemove(info, texts[file])
		if a.Mode != "" && texts[file] != "" {
			changes, err = hostfs.TextFile(info.Path, texts[file], a.Mode).Changes(info)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, changes...)
	}
	return all, nil
}
