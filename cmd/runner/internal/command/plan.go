package command

import (
	"errors"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"example.com/runner/internal/report"
)

// statusDrift is what plan --exit-code gives when there is something to do, as git diff does.
const statusDrift = 1

func (p *program) planCommand() *cli.Command {
	flags := slices.DeleteFunc(playFlags(), func(flag cli.Flag) bool {
		return slices.Contains([]string{"check", "step", "list-hosts", "list-tasks", "list-tags", "syntax-check"}, flag.Names()[0])
	})
	return &cli.Command{
		Name:            "plan",
		Usage:           "show what playbooks would change, restart, drain and reboot; write nothing",
		UsageText:       "runner plan PLAYBOOK... [-i INVENTORY] [flags, before or after the playbooks]",
		Description:     "Exit status: as for play, and 1 with --exit-code when there is something to do.",
		Flags:           append(flags, toggle("exit-code", "exit with 1 if anything would change")),
		HideHelpCommand: true,
		Action: func(c *cli.Context) error {
			asJSON := c.String("output") == "json"
			plan := report.NewPlan(os.Stdout, colorful(os.Stdout), asJSON)
			err := p.play(c, plan)
			if asJSON && err != nil {
				report.NewJSON(os.Stdout).Error(err)
			}
			if p.status == 0 && c.Bool("exit-code") && plan.Drift() {
				p.status = statusDrift
			}
			return errors.Join(err, plan.Close())
		},
	}
}
