package hostfs

import (
	"cmp"
	"context"
	"fmt"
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
hash=$1 kinds=; shift
for path; do
	shift
	if [ -L "$path" ]; then kinds=${kinds}l; elif [ ! -e "$path" ]; then kinds=$kinds-; continue
	elif [ "$hash" ] && [ -f "$path" ] && [ -r "$path" ]; then kinds=${kinds}h; else kinds=${kinds}e; fi
	set -- "$@" "$path"
done
printf '%s\0' "$kinds"
[ $# = 0 ] || stat -c ` + briefStatusFormat + ` -- "$@" || exit
printf '\0'
digests() {
	for path; do shift; [ ! -L "$path" ] && [ -f "$path" ] && [ -r "$path" ] && set -- "$@" "$path"; done
	[ $# = 0 ] || "$hash" -- "$@"
}
[ -z "$hash" ] || digests "$@" || exit
printf '\0'
for path; do shift; [ -L "$path" ] && set -- "$@" "$path"; done
[ $# = 0 ] || readlink -z -- "$@" 2>/dev/null || for path; do readlink -n -- "$path" && printf '\0'; done
exit 0`

// Survey describes many paths with few processes, without following links. With a hash, readable files
// get their digest. Times are in whole seconds. A path in a folder that cannot be entered counts as missing.
func Survey(ctx context.Context, h runner.Reader, paths []string, hash Algorithm) ([]Info, error) {
	_, infos, err := survey(ctx, h, nil, paths, hash)
	return infos, err
}

// survey runs other reads in the same round trip.
func survey(ctx context.Context, h runner.Reader, others []runner.Command, paths []string, hash Algorithm) ([]runner.Result, []Info, error) {
	chunks, commands := slices.Collect(slices.Chunk(paths, pathsPerCommand)), slices.Clone(others)
	for _, chunk := range chunks {
		commands = append(commands, runner.Command{Script: surveyScript, Args: append([]string{hash.program()}, chunk...)})
	}
	if len(commands) == 0 {
		return nil, nil, nil
	}
	results, err := h.ReadAll(ctx, commands...)
	if err != nil {
		return nil, nil, err
	}
	var all []Info
	for i, chunk := range chunks {
		result := results[len(others)+i]
		if err := runner.ExitError(commands[len(others)+i], result); err != nil {
			return nil, nil, withRemedy(err)
		}
		infos, err := parseSurvey(chunk, result.Stdout)
		if err != nil {
			return nil, nil, err
		}
		all = append(all, infos...)
	}
	return results[:len(others)], all, nil
}

// InspectTree is Inspect, with few processes, for a folder and then paths in it. The queries of those
// share their Attrs with the folder's, and any Hash with each other. No content is read; see ReadTexts.
func InspectTree(ctx context.Context, h runner.Reader, folder Query, below []Query) (top Info, infos []Info, err error) {
	var hash Algorithm
	paths := make([]string, len(below))
	for i, query := range below {
		paths[i], hash = query.Path, cmp.Or(hash, query.Hash)
	}
	results, infos, err := survey(ctx, h, []runner.Command{folder.Command()}, paths, hash)
	if err == nil {
		top, err = folder.Parse(results[0])
	}
	if err != nil {
		return top, nil, err
	}
	var places []int
	var again []Query
	for i, query := range below {
		infos[i] = top.lend(infos[i])
		unread := infos[i].Kind == Regular && query.Hash != "" && infos[i].Digest == ""
		if unread || infos[i].Kind == Symlink && query.Follow || infos[i].Exists() && query.Attrs.hasMarks() {
			places, again = append(places, i), append(again, query)
		}
	}
	if len(again) == 0 {
		return top, infos, nil
	}
	answers, err := Inspect(ctx, h, again...)
	for i, answer := range answers {
		infos[places[i]] = answer
	}
	return top, infos, err
}

// lend gives a surveyed path what only a query finds out: the umask, and the ids of its Attrs.
func (i Info) lend(surveyed Info) Info {
	surveyed.userIDs, surveyed.groupIDs, surveyed.Umask = i.userIDs, i.groupIDs, i.Umask
	return surveyed
}

// textsPerCommand keeps an answer far below the most that a command may print.
const textsPerCommand = 8 << 20

// ReadTexts gives surveyed files their content, with few processes. It leaves out those that lack a
// digest by the hash, or no longer have it.
func ReadTexts(ctx context.Context, h runner.Reader, hash Algorithm, files []*Info) error {
	var groups [][]*Info
	var commands []runner.Command
	var size int64
	for _, file := range files {
		if file.Kind != Regular || file.HasContent || file.Digest == "" || file.Size > textsPerCommand {
			continue
		}
		if size += file.Size; len(groups) == 0 || size > textsPerCommand || len(groups[len(groups)-1]) == pathsPerCommand {
			groups, commands, size = append(groups, nil), append(commands, runner.Command{Args: []string{"cat", "--"}}), file.Size
		}
		last := len(groups) - 1
		groups[last], commands[last].Args = append(groups[last], file), append(commands[last].Args, file.Path)
	}
	if len(commands) == 0 {
		return nil
	}
	results, err := h.ReadAll(ctx, commands...)
	for i, result := range results {
		rest := result.Stdout
		for _, file := range groups[i] {
			text := rest[:min(file.Size, int64(len(rest)))]
			if rest = rest[len(text):]; hash.Sum(text) == file.Digest {
				file.Content, file.HasContent = text, true
			}
		}
	}
	return err
}

func parseSurvey(paths []string, output string) ([]Info, error) {
	parts := strings.Split(output, "\x00")
	if len(parts[0]) != len(paths) || len(parts) != 4+strings.Count(parts[0], "l") {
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
			info.Target, targets = targets[0], targets[1:]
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
