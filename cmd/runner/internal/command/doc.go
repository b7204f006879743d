package command

import (
	"fmt"
	"os"
	"text/tabwriter"

	"github.com/urfave/cli/v2"

	"example.com/runner/internal/ansiblecfg"
	"example.com/runner/runner"
)

func (p *program) docCommand() *cli.Command {
	return &cli.Command{
		Name:            "doc",
		Usage:           "list the modules, or describe their arguments and results",
		UsageText:       "runner doc [--all] [MODULE...]\nrunner doc --variables",
		HideHelpCommand: true,
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "all", Usage: "describe every built-in module"},
			&cli.BoolFlag{Name: "variables", Usage: "describe the variables of a cluster"},
		},
		Action: p.doc,
	}
}

func (p *program) doc(c *cli.Context) error {
	names := c.Args().Slice()
	if c.Bool("all") {
		names = append(p.moduleNames(), names...)
	}
	config, _ := ansiblecfg.Load() // a setting that would stop a run does not matter here
	inspector := runner.Inspect(runner.Options{Modules: p.Modules, Config: config})
	if c.Bool("variables") {
		_, err := fmt.Print(inspector.Variables())
		return err
	}
	if len(names) == 0 {
		index := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
		for _, module := range inspector.Modules() {
			fmt.Fprintf(index, "%s\t%s\n", module.Name, module.Summary)
		}
		fmt.Fprintln(index, "\nrunner doc MODULE shows a module's arguments and what it returns.")
		return index.Flush()
	}
	text, err := inspector.Reference(names...)
	if err == nil {
		_, err = fmt.Print(text)
	}
	return err
}

func (p *program) moduleNames() (names []string) {
	for _, module := range runner.Inspect(runner.Options{Modules: p.Modules}).Modules() {
		names = append(names, module.Name)
	}
	return names
}
