package system

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"example.com/runner/internal/value"
	"example.com/runner/modules/internal/packages"
	"example.com/runner/runner"
)

// checkSpecs keeps a name from being read as an option.
func checkSpecs(specs []string) error {
	for _, spec := range specs {
		if spec = strings.TrimSpace(spec); spec == "" || spec[0] == '-' {
			return fmt.Errorf("%q is not the name of a package", spec)
		}
	}
	return nil
}

// wantedState folds the spellings of a package's state into present, latest and absent.
func wantedState(state string) string {
	switch state {
	case "installed", "":
		return "present"
	case "removed":
		return "absent"
	}
	return state
}

func wrongManager(db packages.Database, module string) error {
	if db.Manager == "" {
		return packages.ErrNoManager
	}
	return runner.Hint(fmt.Errorf("the host's packages are managed by %s, not %s", db.Manager, module), "the package module works with either")
}

type managerOutput struct {
	Stdout      string   `yaml:"stdout"`
	Stderr      string   `yaml:"stderr"`
	StdoutLines []string `yaml:"stdout_lines"`
	StderrLines []string `yaml:"stderr_lines"`
}

func (o *managerOutput) add(result runner.Result) {
	o.Stdout, o.Stderr = o.Stdout+result.Stdout, o.Stderr+result.Stderr
	o.StdoutLines, o.StderrLines = value.Lines(o.Stdout), value.Lines(o.Stderr)
}

// transact runs the package manager and judges it by the database, whatever was predicted.
func transact(ctx context.Context, h runner.Writer, command runner.Command, before packages.Database, output *managerOutput) (packages.Database, error) {
	result, err := h.Exec(ctx, command)
	if err != nil {
		return before, err
	}
	output.add(result)
	if err := runner.ExitError(command, result); err != nil {
		return before, err
	}
	after, err := packages.Read(ctx, h.Reader)
	if err == nil && reflect.DeepEqual(before, after) {
		err = runner.ErrUnchanged
	}
	return after, err
}

// flags lists the options whose condition holds, in a steady order.
func flags(options map[string]bool) []string {
	var chosen []string
	for option, wanted := range options {
		if wanted {
			chosen = append(chosen, option)
		}
	}
	slices.Sort(chosen)
	return chosen
}

func keep(specs []string, wanted func(string) bool) []string {
	return slices.DeleteFunc(slices.Clone(specs), func(spec string) bool { return !wanted(spec) })
}
