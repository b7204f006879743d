package command

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"example.com/runner/internal/ansiblecfg"
	"example.com/runner/runner"
)

func (p *program) docCommand() *cli.Command {
	return &cli.Command{
		Name:            "doc",
		Usage:           "describe modules and their arguments",
		UsageText:       "runner doc [MODULE...]",
		HideHelpCommand: true,
		Action: func(c *cli.Context) error {
			config, _ := ansiblecfg.Load() // a setting that would stop a run does not matter here
			text, err := runner.ReferenceWith(config, p.Modules, c.Args().Slice()...)
			if err == nil {
				_, err = fmt.Print(text)
			}
			return err
		},
	}
}
