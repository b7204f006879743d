package hostfs

import (
	"context"
	"slices"
	"strings"

	"example.com/runner/internal/recent"
	"example.com/runner/internal/transport"
	"example.com/runner/runner"
)

// A path that this leaves out gets a query of its own, which reports why.
var statusesScript = transport.Function(`local LC_ALL; LC_ALL=C; export LC_ALL
stat -c ` + statusFormat + `/%n -- "$@" 2>/dev/null; return 0`)

// AskInLoop is Ask for a path that the task gives under one of the names. In a loop it asks about
// the neighbouring items' paths too, in two round trips and one process, and they reuse the answers.
func (q Query) AskInLoop(ctx context.Context, h runner.Reader, names ...string) (Info, error) {
	var paths []string
	for _, name := range names {
		paths = append(paths, recent.Neighbours(ctx, name)...)
	}
	paths = slices.DeleteFunc(paths, func(path string) bool { return Expands(path) || strings.ContainsAny(path, "\n\x00") || path == "-" })
	if len(paths) < 3 || !slices.Contains(paths, q.Path) {
		return q.Ask(ctx, h)
	}
	reusing := recent.WillDoInLoop(ctx)
	listed, err := h.Read(reusing, runner.Command{Script: statusesScript, Args: paths})
	if err != nil {
		return Info{}, err
	}
	statuses := parseStatuses(listed.Stdout)
	own, simple := q.knowing(q.Path, statuses)
	if !simple {
		return q.Ask(ctx, h)
	}
	// The first asks for all. An item that turns out to want something else finds no answer and asks again.
	var commands []runner.Command
	for _, path := range paths {
		if other, simple := q.knowing(path, statuses); simple {
			if len(commands) == 0 && path != q.Path {
				return own.Ask(reusing, h)
			}
			commands = append(commands, other.Command())
		}
	}
	results, err := h.ReadAll(reusing, commands...)
	if err != nil {
		return Info{}, err
	}
	return own.Parse(results[0])
}

func parseStatuses(output string) map[string]string {
	statuses, fields := map[string]string{}, strings.Count(statusFormat, "/")+1
	for line := range strings.Lines(output) {
		if parts := strings.SplitN(strings.TrimSuffix(line, "\n"), "/", fields+1); len(parts) > fields {
			statuses[parts[fields]] = strings.Join(parts[:fields], "/")
		}
	}
	return statuses
}

// knowing is the query for another path, if that is cheap to read and leads nowhere else.
func (q Query) knowing(path string, statuses map[string]string) (_ Query, simple bool) {
	info, err := parseStatus(path, statuses[path])
	simple = err == nil && (info.Kind == Regular && info.Size <= DiffLimit || info.Kind == Directory && q.Into == "")
	q.Path, q.Into, q.status = path, "", statuses[path]
	return q, simple
}
