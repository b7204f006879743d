package command

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/event"
	"example.com/runner/internal/report"
	"example.com/runner/runner"
)

// Survey is a command that reads an inventory's hosts. It gets play's flags for finding them and logging in, and --output.
type Survey struct {
	cli.Command
	// Run gets options that lack only what to run, and returns the exit status.
	Run func(c *cli.Context, options runner.Options, screen report.Screen) (int, error)
}

func (p *program) surveyCommands() (commands []*cli.Command) {
	for _, s := range p.Surveys {
		command := s.Command
		command.Flags = slices.Concat(flagsOfPlay("inventory", "output"), s.Flags, flagsOfPlay("extra-vars", "forks", "user", "private-key", "ask-pass",
			"connection-password-file", "timeout", "ssh-common-args", "ssh-extra-args", "accept-new-host-keys", "ask-become-pass", "become-password-file"), projectFlags())
		command.HideHelpCommand = true
		command.Action = func(c *cli.Context) error {
			options, err := p.surveyOptions(c)
			if err == nil {
				p.status, err = s.Run(c, options, screen())
			}
			if err != nil && c.String("output") == "json" {
				report.NewJSON(os.Stdout).Error(err)
			}
			return err
		}
		commands = append(commands, &command)
	}
	return commands
}

func (p *program) surveyOptions(c *cli.Context) (runner.Options, error) {
	if c.NArg() > 0 {
		return runner.Options{}, diag.Hint(fmt.Errorf("unexpected %q", c.Args().First()), "give an inventory with -i")
	}
	options, err := flagOptions(c)
	if err != nil {
		return options, err
	}
	options.Modules, options.ReadOnly = p.Modules, true
	options.Events = func(e runner.Event) {
		if e.Kind == event.Warning {
			report.Warning(os.Stderr, e.Message, colorful(os.Stderr))
		}
	}
	if err := p.loadProject(c, &options); err != nil {
		return options, err
	}
	if len(options.Config.Inventory) == 0 {
		return options, diag.Hint(errors.New("no inventory is given"), "name one with -i")
	}
	if isTerminal(os.Stdin) {
		options.Ask = p.console.ask
	}
	err = loginPasswords(c, &options, p.console.ask)
	return options, err
}

// screen is roomy in a pipe, and never smaller than a classic terminal.
func screen() report.Screen {
	if !isTerminal(os.Stdout) {
		return report.Screen{Width: 120, Height: 40}
	}
	width, height := windowSize()
	return report.Screen{Width: max(width, 80), Height: max(height, 24), Color: colorful(os.Stdout)}
}
