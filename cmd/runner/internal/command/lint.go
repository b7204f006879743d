package command

import (
	"errors"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"example.com/runner/cmd/runner/internal/project"
	"example.com/runner/internal/event"
	"example.com/runner/internal/report"
	"example.com/runner/inventory"
	"example.com/runner/runner"
)

// statusDoubts is what lint gives when it has only warnings.
const statusDoubts = 1

func (p *program) lintCommand() *cli.Command {
	return &cli.Command{
		Name:            "lint",
		Usage:           "find mistakes, and whatever runner lacks; contact no host",
		UsageText:       "runner lint [PLAYBOOK | ROLE | PROJECT]... [-i INVENTORY]",
		Description:     "Without a path it checks the current folder.\nExit status: 0 nothing found, 1 only warnings, 4 errors.",
		Flags:           flagsOfPlay("inventory", "extra-vars", "output"),
		HideHelpCommand: true,
		Action:          p.lint,
	}
}

// flagsOfPlay picks some of play's flags, so that they are spelled and explained alike everywhere.
func flagsOfPlay(names ...string) []cli.Flag {
	return slices.DeleteFunc(playFlags(), func(flag cli.Flag) bool { return !slices.Contains(names, flag.Names()[0]) })
}

func (p *program) lint(c *cli.Context) error {
	if err := oneOf(c, "output", "text", "json"); err != nil {
		return err
	}
	contents, err := findContents(c)
	findings := event.Findings(event.Fails, err)
	environments := [][]string{c.StringSlice("inventory")}
	if !c.IsSet("inventory") && len(contents.Inventories) > 0 {
		environments = slices.Collect(slices.Chunk(contents.Inventories, 1))
	}
	totals := report.LintTotals{Playbooks: len(contents.Playbooks), Roles: len(contents.Roles)}
	for _, sources := range environments {
		found, err := p.lintWith(c, contents, sources)
		if err != nil {
			return err
		}
		findings, totals.Inventories = append(findings, found...), totals.Inventories+len(sources)
	}
	findings = event.SortFindings(findings)
	for _, finding := range findings {
		if finding.Severity == event.Fails {
			totals.Errors, p.status = totals.Errors+1, statusNotRun
		} else {
			totals.Warnings, p.status = totals.Warnings+1, max(p.status, statusDoubts)
		}
	}
	if c.String("output") == "json" {
		lines := report.NewJSON(os.Stdout)
		lines.Findings(findings, totals)
		return lines.Close()
	}
	return report.Findings(os.Stdout, findings, totals, colorful(os.Stdout))
}

func findContents(c *cli.Context) (all project.Contents, err error) {
	paths := c.Args().Slice()
	if len(paths) == 0 {
		paths = []string{"."}
	}
	for _, path := range paths {
		found, problem := project.Find(path)
		if c.NArg() > 0 || !c.IsSet("inventory") { // an inventory can be checked alone
			err = errors.Join(err, problem)
		}
		all.Playbooks, all.Roles = append(all.Playbooks, found.Playbooks...), append(all.Roles, found.Roles...)
		all.Inventories = append(all.Inventories, found.Inventories...)
	}
	return all, err
}

// lintWith goes on without an inventory that cannot be read, to report the playbooks' mistakes too.
func (p *program) lintWith(c *cli.Context, contents project.Contents, sources []string) ([]runner.Finding, error) {
	options := runner.LintOptions{Roles: contents.Roles,
		Options: runner.Options{Playbooks: contents.Playbooks, Modules: p.Modules, ExtraVars: c.StringSlice("extra-vars")}}
	var unreadable, err error
	if options.Inventory, unreadable = inventory.Load(sources...); unreadable != nil {
		options.Inventory, _ = inventory.Load() // nothing to read, so nothing to fail
	}
	if slices.Contains(options.Inventory.Groups(), "servers") {
		if options.AlsoRead, err = project.ClusterVariables(); err != nil {
			return nil, err
		}
	}
	findings, err := runner.Lint(options)
	if unreadable != nil { // the warnings would be about what it sets
		findings = slices.DeleteFunc(findings, func(f runner.Finding) bool { return f.Severity == event.Doubtful })
	}
	return append(findings, event.Findings(event.Fails, unreadable)...), err
}
