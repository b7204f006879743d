package command

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"example.com/runner/runner"
)

func (p *program) docCommand() *cli.Command {
	return &cli.Command{
		Name:            "doc",
		Usage:           "describe modules and their arguments",
		UsageText:       "runner doc [MODULE...]",
		HideHelpCommand: true,
		Action: func(c *cli.Context) error {
			text, err := runner.Reference(p.Modules, c.Args().Slice()...)
			if err == nil {
				_, err = fmt.Print(text)
			}
			return err
		},
	}
}
