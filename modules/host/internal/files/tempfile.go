package files

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"

	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

type tempfileArgs struct {
	State  string `yaml:"state" default:"file" choices:"file,directory" doc:"What to make."`
	Path   string `yaml:"path" doc:"The folder to make it in. Default: $TMPDIR, or /tmp."`
	Prefix string `yaml:"prefix" default:"ansible." doc:"What its name starts with."`
	Suffix string `yaml:"suffix" doc:"What its name ends with."`
}

func (a tempfileArgs) Validate() error {
	if strings.Contains(a.Prefix+a.Suffix, "/") {
		return errors.New("prefix and suffix cannot have a slash; the folder goes in path")
	}
	return nil
}

// BusyBox's mktemp takes no suffix. mkdir and the shell's -C refuse a name that exists, as it would.
const tempfileScript = hostfs.ExpandFunction + `expand "${folder:-${TMPDIR:-/tmp}}"
CDPATH= cd -- "$_expanded" || exit
made=${PWD%/}/$name
umask 077
if [ "$state" = directory ]; then mkdir -- "$made"; else set -C; true >"$made"; fi && printf %s "$made"`

func planTempfile(_ context.Context, _ runner.Reader, a tempfileArgs) (runner.Plan, error) {
	values := &runner.Dict{}
	return runner.Plan{Values: values, Changes: []runner.Change{{Summary: "make a temporary " + a.State, Opaque: true,
		Apply: func(ctx context.Context, h runner.Writer) error {
			command := hostfs.Script(tempfileScript,
				hostfs.Vars{"folder": a.Path, "state": a.State, "name": a.Prefix + strings.ToLower(rand.Text()[:8]) + a.Suffix})
			result, err := h.Exec(ctx, command)
			if err = errors.Join(err, runner.ExitError(command, result)); err != nil {
				return err
			}
			values.Set("path", result.Stdout)
			info, err := hostfs.Query{Path: result.Stdout}.Ask(ctx, h.Reader)
			hostfs.Describe(values, info)
			return err
		}}}}, nil
}
