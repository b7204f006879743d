package command

import (
	"embed"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"example.com/runner/cmd/runner/internal/project"
	"example.com/runner/internal/ansiblecfg"
	"example.com/runner/internal/diag"
	"example.com/runner/inventory"
)

//go:embed completion
var completionScripts embed.FS

// completeWord is what the scripts call, with the words typed so far. The last is the one to complete.
const completeWord = "__complete"

func completionCommand() *cli.Command {
	return &cli.Command{
		Name:            "completion",
		Usage:           "print a script that makes the shell complete commands, flags, modules and hosts",
		UsageText:       "runner completion bash | zsh | fish",
		Description:     "bash, zsh: source <(runner completion SHELL)\nfish: runner completion fish | source",
		HideHelpCommand: true,
		Action: func(c *cli.Context) error {
			script, err := completionScripts.ReadFile("completion/runner." + c.Args().First())
			if err != nil || c.NArg() != 1 {
				return diag.Hint(errors.New("completion takes the name of a shell"), "choose from: bash, zsh, fish")
			}
			_, err = os.Stdout.Write(script)
			return err
		},
	}
}

// plainWord is what a shell can put on a command line without quotes.
var plainWord = regexp.MustCompile(`^[\pL\pN_.:@=,+-]+$`)

// complete prints a candidate a line. With none, the shell offers file names.
func (p *program) complete(app *cli.App, words []string) {
	if len(words) == 0 {
		return
	}
	for _, word := range slices.Compact(slices.Sorted(slices.Values(p.candidates(app, words)))) {
		if strings.HasPrefix(word, words[len(words)-1]) && plainWord.MatchString(word) {
			fmt.Println(word)
		}
	}
}

func (p *program) candidates(app *cli.App, words []string) (found []string) {
	current, before := words[len(words)-1], words[:len(words)-1]
	if len(before) == 0 || before[0] == "help" {
		for _, command := range app.Commands {
			found = append(found, command.Name)
		}
		return append(found, "--help", "--version")
	}
	command := app.Command(before[0])
	if command == nil {
		return nil
	}
	s := newSpelling(command.Name, command.Flags)
	if typed, _, hasValue := strings.Cut(current, "="); hasValue && s.flags[typed] != nil {
		for _, v := range p.flagValues(s, s.flags[typed], before) {
			found = append(found, typed+"="+v)
		}
		return found
	}
	if flag := s.flags[before[len(before)-1]]; flag != nil && takesValue(flag) {
		return p.flagValues(s, flag, before[:len(before)-1])
	}
	if strings.HasPrefix(current, "-") {
		return s.long
	}
	switch _, operands, _ := s.parse(before[1:]); {
	case command.Name == "doc":
		return p.moduleNames()
	case len(operands) > 0:
		return nil
	case command.Name == "exec" || command.Name == "inventory":
		return patternWords(s, before)
	}
	return firstOperands[command.Name]
}

// firstOperands are the words that can follow a command's name.
var firstOperands = map[string][]string{
	"assets":     {"list", "eject", "diff", "update", "pin"},
	"completion": {"bash", "zsh", "fish"},
	"schema":     {"playbook", "tasks", "inventory"},
	"vault":      slices.Collect(maps.Keys(vaultActions)),
}

// flagChoices are the values of flags that have few, by command and flag, or by flag alone.
var flagChoices = map[string][]string{
	"distribution": project.Distributions,
	"cni":          {"cilium", "calico", "builtin", "none"},
	"connection":   {"ssh", "local"},
	"output":       {"text", "json"},
	"vault output": nil, // a file
}

func (p *program) flagValues(s spelling, flag cli.Flag, before []string) []string {
	switch flag.Names()[0] {
	case "limit", "host":
		return patternWords(s, before)
	case "module-name":
		return p.moduleNames()
	}
	if choices, own := flagChoices[before[0]+" "+flag.Names()[0]]; own {
		return choices
	}
	return flagChoices[flag.Names()[0]]
}

// patternWords lists groups and hosts. Pressing Tab runs no inventory script and asks for no password.
func patternWords(s spelling, before []string) []string {
	flags, _, _ := s.parse(before[1:])
	var sources []string
	for _, flag := range flags {
		if source, ok := strings.CutPrefix(flag, "--inventory="); ok {
			sources = append(sources, source)
		}
	}
	if len(sources) == 0 {
		config, _ := ansiblecfg.Load() // there is no place for an error while completing
		sources = config.Inventory
	}
	return inventory.Names(slices.DeleteFunc(sources, func(source string) bool { return !inventory.Loader{}.IsStatic(source) })...)
}
