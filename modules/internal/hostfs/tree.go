package hostfs

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"example.com/runner/runner"
)

// pathsPerCommand keeps a command line of the longest paths under the kernel's limit.
const pathsPerCommand = 250

// List names everything in a folder, relative to it, with each folder before what it holds.
func List(ctx context.Context, h runner.Reader, folder string) ([]string, error) {
	result, err := h.Read(ctx, Script(`CDPATH= cd -- "$folder" && exec find . -print0`, Vars{"folder": folder}))
	if err != nil {
		return nil, err
	}
	if result.Exit != 0 {
		return nil, readError(folder, strings.TrimSpace(result.Stderr))
	}
	var names []string
	for name := range strings.SplitSeq(result.Stdout, "\x00") {
		if name, below := strings.CutPrefix(name, "./"); below {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, nil
}

// The answer is a letter for each path, the status lines, the digests and the links' texts, parted by NULs.
const surveyScript = `export LC_ALL=C
hash=$1; shift
for path; do
	shift
	if [ -L "$path" ]; then printf l; elif [ ! -e "$path" ]; then printf -- -; continue
	elif [ "$hash" ] && [ -f "$path" ] && [ -r "$path" ]; then printf h; else printf e; fi
	set -- "$@" "$path"
done
printf '\0'
[ $# = 0 ] || stat -c ` + statusFormat + ` -- "$@" || exit
printf '\0'
digests() {
	for path; do shift; [ ! -L "$path" ] && [ -f "$path" ] && [ -r "$path" ] && set -- "$@" "$path"; done
	[ $# = 0 ] || sha256sum -- "$@"
}
[ -z "$hash" ] || digests "$@" || exit
for path; do [ -L "$path" ] && printf '\0' && readlink -- "$path"; done
exit 0`

// Survey describes many paths with few processes, without following links. With hash, readable files
// get their SHA-256. A path in a folder that cannot be entered counts as missing.
func Survey(ctx context.Context, h runner.Reader, paths []string, hash bool) ([]Info, error) {
	chunks := slices.Collect(slices.Chunk(paths, pathsPerCommand))
	if len(chunks) == 0 {
		return nil, nil
	}
	commands := make([]runner.Command, len(chunks))
	for i, chunk := range chunks {
		commands[i] = runner.Command{Script: surveyScript, Args: append([]string{Flag(hash)}, chunk...)}
	}
	results, err := h.ReadAll(ctx, commands...)
	if err != nil {
		return nil, err
	}
	var all []Info
	for i, chunk := range chunks {
		if err := runner.ExitError(commands[i], results[i]); err != nil {
			return nil, withRemedy(err)
		}
		infos, err := parseSurvey(chunk, results[i].Stdout)
		if err != nil {
			return nil, err
		}
		all = append(all, infos...)
	}
	return all, nil
}

func parseSurvey(paths []string, output string) ([]Info, error) {
	parts := strings.Split(output, "\x00")
	if len(parts[0]) != len(paths) || len(parts) != 3+strings.Count(parts[0], "l") {
		return nil, fmt.Errorf("%s or a path near it changed while it was read", paths[0])
	}
	letters, statuses, digests, targets := parts[0], parts[1], parts[2], parts[3:]
	infos := make([]Info, len(paths))
	for i, name := range paths {
		var status string
		if letters[i] != '-' {
			status, statuses, _ = strings.Cut(statuses, "\n")
		}
		info, err := parseStatus(name, status)
		if err != nil {
			return nil, err
		}
		switch letters[i] {
		case 'l':
			info.Target, targets = strings.TrimSuffix(targets[0], "\n"), targets[1:]
		case 'h':
			// GNU escapes an odd name and marks the line; BusyBox prints it as it is.
			info.Digest, digests, _ = strings.Cut(digests, "  ")
			digest, escaped := strings.CutPrefix(info.Digest, `\`)
			if info.Digest = digest; !escaped {
				digests = strings.TrimPrefix(digests, name)
			}
			_, digests, _ = strings.Cut(digests, "\n")
		}
		infos[i] = info
	}
	return infos, nil
}

// ChangesBelow gives the attributes to the named paths in a folder. top answers a query for the folder with a.
func (a Attrs) ChangesBelow(ctx context.Context, h runner.Reader, top Info, names []string) ([]runner.Change, error) {
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = path.Join(top.Path, name)
	}
	if a.Attributes != "" || cmp.Or(a.labelParts()...) != "" {
		wants := make([]Want, len(paths))
		for i, name := range paths {
			wants[i] = attrsOf{name, a}
		}
		return Ensure(ctx, h, wants...)
	}
	infos, err := Survey(ctx, h, paths, false)
	if err != nil {
		return nil, err
	}
	return a.changesToAll(top, infos)
}

type attrsOf struct {
	path string
	Attrs
}

func (a attrsOf) Query() Query { return Query{Path: a.path, Attrs: a.Attrs} }

// changesToAll gives mode, owner and group to surveyed paths, as one change. top is as for ChangesBelow.
func (a Attrs) changesToAll(top Info, infos []Info) ([]runner.Change, error) {
	a = Attrs{Mode: a.Mode, Owner: a.Owner, Group: a.Group}
	var before, after strings.Builder
	var owned []string
	byMode, count := map[uint32][]string{}, 0
	for _, info := range infos {
		info.userIDs, info.groupIDs, info.Umask = top.userIDs, top.groupIDs, top.Umask
		found, perm, err := a.differences(info)
		if err != nil {
			return nil, err
		}
		if len(found) == 0 || !info.Exists() {
			continue
		}
		count++
		for _, d := range found {
			fmt.Fprintf(&before, "%s: %s %s\n", info.Path, d.name, d.before)
			fmt.Fprintf(&after, "%s: %s %s\n", info.Path, d.name, d.after)
		}
		if found[len(found)-1].name != "mode" {
			owned = append(owned, info.Path)
		}
		if a.Mode != "" && info.Kind != Symlink {
			byMode[perm] = append(byMode[perm], info.Path)
		}
	}
	if count == 0 {
		return nil, nil
	}
	change := runner.Change{Summary: fmt.Sprintf("set the mode or owner of %d paths in %s", count, top.Path), Path: top.Path}
	if before.Len() <= DiffLimit {
		change.Before, change.After = before.String(), after.String()
	}
	change.Apply = func(ctx context.Context, h runner.Writer) error {
		err := runOnAll(ctx, h, owned, "chown", "-h", "--", a.vars("", 0)["owner"])
		for _, perm := range slices.Sorted(maps.Keys(byMode)) {
			if err == nil {
				err = runOnAll(ctx, h, byMode[perm], "chmod", "--", a.vars("", perm)["mode"])
			}
		}
		return withRemedy(err)
	}
	return []runner.Change{change}, nil
}

func runOnAll(ctx context.Context, h runner.Writer, paths []string, program ...string) error {
	for chunk := range slices.Chunk(paths, pathsPerCommand) {
		if err := h.Do(ctx, runner.Command{Script: `exec "$@"`, Args: slices.Concat(program, chunk)}); err != nil {
			return err
		}
	}
	return nil
}
