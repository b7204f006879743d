package commands

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

// Guards say where a command runs, and when it need not.
type Guards struct {
	Chdir   string `yaml:"chdir" doc:"The folder to run in."`
	Creates string `yaml:"creates" doc:"A path or glob. If it exists, nothing is run."`
	Removes string `yaml:"removes" doc:"A path or glob. Unless it exists, nothing is run."`
}

// These scripts keep to positional parameters, since a variable could alter the task's environment.
const (
	expandArguments = hostfs.ExpandFunction + `for _word; do shift; expand "$_word"; set -- "$@" "$_expanded"; done
`
	expandFolder = hostfs.ExpandFunction + `expand "$1"; shift; set -- "$_expanded" "$@"
`
	enterFolder = `[ -z "$1" ] || CDPATH= cd -P -- "$1" 2>/dev/null || { printf '\0folder%s' "$1" >&2; exit 1; }
shift
`
	findMatches = `IFS=
for _pattern; do
	for _match in "$_pattern" $_pattern; do
		[ -e "$_match" ] || [ -L "$_match" ] && { printf y; continue 2; }
	done
	printf n
done`
)

// inFolder is a script that runs in Chdir and sees args, which are expanded on request.
func (g Guards) inFolder(script string, expand bool, args ...string) runner.Command {
	script = enterFolder + script
	if expand && slices.ContainsFunc(args, hostfs.Expands) {
		script = expandArguments + script
	} else if hostfs.Expands(g.Chdir) {
		script = expandFolder + script
	}
	return runner.Command{Script: script, Args: append([]string{g.Chdir}, args...)}
}

// plan runs a command unless a guard says that its work is done. With a guard, check mode can predict it.
func (g Guards) plan(ctx context.Context, h runner.Reader, values *outcome, what string,
	run func(context.Context, runner.Writer) (runner.Result, error)) (runner.Plan, error) {
	values.setOutput("", "")
	values.RC, values.Msg = 0, "Command would have run if not in check mode"
	plan := runner.Plan{Values: values}
	guarded := g.Creates != "" || g.Removes != ""
	if guarded {
		command := g.inFolder(findMatches, true, g.Creates, g.Removes)
		found, err := h.Read(ctx, command)
		if err != nil {
			return runner.Plan{}, err
		}
		if folder, missing := strings.CutPrefix(found.Stderr, noFolder); missing {
			plan.Deferred = values.fail(fmt.Errorf("cannot change to the directory %s", folder))
			return plan, nil
		}
		if err := runner.ExitError(command, found); err != nil {
			return runner.Plan{}, err
		}
		switch {
		case strings.HasPrefix(found.Stdout, "y"):
			values.skip(g.Creates, "exists")
			return plan, nil
		case g.Removes != "" && strings.HasSuffix(found.Stdout, "n"):
			values.skip(g.Removes, "does not exist")
			return plan, nil
		}
	}
	// A command may hold a password that nobody marked as one, so only a failure shows it.
	const summary = "run a command"
	// Running and judging are two steps, because a command that fails has changed the host all the same.
	var verdict error
	plan.Add(runner.Change{Summary: summary, Opaque: !guarded, Parallel: true, Apply: func(ctx context.Context, h runner.Writer) error {
		start := time.Now()
		result, err := run(ctx, h)
		if err != nil {
			values.RC = nil
			return values.fail(err)
		}
		if verdict = values.record(what, result, start); neverStarted(result) {
			return runner.ErrUnchanged
		}
		return nil
	}}, runner.Change{Summary: summary, Passive: true, Apply: func(context.Context, runner.Writer) error { return verdict }})
	return plan, nil
}

func (o *outcome) skip(path, state string) {
	o.Msg = fmt.Sprintf("Did not run command since '%s' %s", path, state)
	o.setOutput(fmt.Sprintf("skipped, since %s %s", path, state), "")
}
