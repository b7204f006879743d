package command

import (
	"errors"
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"example.com/runner/internal/diag"
	"example.com/runner/runner"
)

func (p *program) execCommand() *cli.Command {
	flags := slices.DeleteFunc(playFlags(), func(flag cli.Flag) bool {
		ofPlaybooks := []string{"tags", "skip-tags", "start-at-task", "step", "force-handlers", "list-tasks", "list-tags", "syntax-check"}
		return slices.Contains(ofPlaybooks, flag.Names()[0])
	})
	return &cli.Command{
		Name:        "exec",
		Usage:       "run one module on hosts",
		UsageText:   "runner exec PATTERN [-m MODULE] [-a ARGS] [-i INVENTORY] [flags]",
		Description: "Exit status: as for play.",
		Flags: append([]cli.Flag{
			&cli.StringFlag{Name: "module-name", Aliases: []string{"m"}, Value: "command", Usage: "run `MODULE`"},
			text("args", "give it `ARGS`: a command, \"a=1 b=2\", or a YAML or JSON mapping", "a"),
		}, flags...),
		HideHelpCommand: true,
		Action:          p.playAndReport,
	}
}

// withOperands gives options what is to run: exec's task, the bundle's playbook, or else the playbooks.
func withOperands(c *cli.Context, options runner.Options) (runner.Options, error) {
	const example = "as in: runner exec servers -a 'uptime -p' -i inventory.yaml"
	switch isExec := c.Command.Name == "exec"; {
	case c.Command.Name == "bundle":
		return withBundle(c, options)
	case isExec && c.NArg() != 1:
		return options, diag.Hint(fmt.Errorf("exec takes one pattern of hosts, not %d", c.NArg()), "put a command after -a, in quotes, "+example)
	case isExec && !c.IsSet("module-name") && !c.IsSet("args") && !c.Bool("list-hosts"):
		return options, diag.Hint(errors.New("there is nothing to run"), "give a module with -m or a command with -a, "+example)
	case isExec && c.Bool("list-hosts"):
		return options.WithAdHoc(c.Args().First(), "meta", "noop"), nil
	case isExec:
		return options.WithAdHoc(c.Args().First(), c.String("module-name"), c.String("args")), nil
	case c.NArg() == 0:
		return options, diag.Hint(errors.New("no playbook is given"), "name one, as in: runner play site.yaml -i inventory.yaml")
	}
	options.Playbooks = c.Args().Slice()
	return options, nil
}
