package system

import (
	"context"
	"fmt"
	"strings"

	"example.com/runner/internal/value"
	"example.com/runner/modules/internal/hostcmd"
	"example.com/runner/runner"
)

type dpkgSelectionsArgs struct {
	Name      string `yaml:"name" required:"true" doc:"A package that dpkg knows."`
	Selection string `yaml:"selection" required:"true" choices:"install,hold,deinstall,purge" doc:"What is wanted for it. This installs and removes nothing."`
}

func (a dpkgSelectionsArgs) Validate() error {
	return hostcmd.CheckName("name", strings.Replace(a.Name, ":", "", 1))
}

func planDpkgSelections(ctx context.Context, h runner.Reader, a dpkgSelectionsArgs) (runner.Plan, error) {
	answer, err := h.Output(ctx, "dpkg", "--get-selections", a.Name)
	if err != nil {
		return runner.Plan{}, err
	}
	row := strings.Fields(answer)
	if len(row) < 2 {
		return runner.Plan{Deferred: runner.Hint(fmt.Errorf("dpkg does not know the package %s", a.Name), "install it first")}, nil
	}
	plan := runner.Plan{Values: value.NewDict("before", row[1], "after", a.Selection)}
	if row[1] != a.Selection {
		plan.Add(runner.Change{Summary: "mark " + a.Name + " for " + a.Selection, Path: a.Name, Before: row[1] + "\n", After: a.Selection + "\n",
			Apply: func(ctx context.Context, h runner.Writer) error {
				return h.Do(ctx, runner.Command{Args: []string{"dpkg", "--set-selections"}, Stdin: strings.NewReader(a.Name + " " + a.Selection + "\n")})
			}})
	}
	return plan, nil
}
