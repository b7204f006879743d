package command

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/urfave/cli/v2"

	"example.com/runner/cmd/runner/internal/project"
	"example.com/runner/internal/diag"
	"example.com/runner/internal/event"
	"example.com/runner/internal/inspect"
	"example.com/runner/internal/mask"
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
		Flags:           append(flagsOfPlay("inventory", "extra-vars", "module-path", "output"), projectFlags()...),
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
	options := runner.Options{Playbooks: contents.Playbooks, Modules: p.Modules, ExtraVars: c.StringSlice("extra-vars"),
		Events: func(e runner.Event) { findings = append(findings, event.WarningFinding(e.Message)) }}
	if err := useConfigurationOf(c.Args().Slice()); err != nil {
		return err
	}
	unreadable := p.loadProject(c, &options)
	if options.Vault == nil { // it did not get as far as the inventory
		return unreadable
	}
	totals := report.LintTotals{Playbooks: len(contents.Playbooks), Roles: len(contents.Roles), Inventories: len(options.Config.Inventory)}
	environments := []string{""} // the one that is loaded
	// Looking at a project must not run its inventory scripts.
	found := slices.DeleteFunc(contents.Inventories, func(source string) bool { return !inventoryLoader(options).IsStatic(source) })
	if totals.Inventories == 0 && len(found) > 0 {
		environments, totals.Inventories = found, len(found)
	}
	if totals == (report.LintTotals{}) && len(findings) == 0 {
		return diag.Hint(errors.New("there is nothing to check"), "name a playbook, or give an inventory script with -i")
	}
	for _, source := range environments {
		if source != "" {
			options.Inventory, unreadable = inventoryLoader(options).Load(source)
		}
		found, err := lintWith(options, inspect.LintOptions{Roles: contents.Roles}, unreadable)
		if err != nil {
			return err
		}
		findings = append(findings, found...)
	}
	findings = event.SortFindings(mask.Fields(options.Vault.Masker(), findings))
	for _, finding := range findings {
		switch finding.Severity {
		case event.Fails:
			totals.Errors, p.status = totals.Errors+1, statusNotRun
		case event.Doubtful:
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

// useConfigurationOf checks a project as if from inside it. As there, a folder that anyone can write to is not trusted.
func useConfigurationOf(paths []string) error {
	if len(paths) != 1 || os.Getenv("ANSIBLE_CONFIG") != "" {
		return nil
	}
	file := filepath.Join(paths[0], "ansible.cfg")
	folder, folderErr := os.Stat(paths[0])
	if _, err := os.Stat(file); err != nil || folderErr != nil || folder.Mode()&0o002 != 0 {
		return nil
	}
	return os.Setenv("ANSIBLE_CONFIG", file)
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
func lintWith(options runner.Options, also inspect.LintOptions, unreadable error) (findings []event.Finding, err error) {
	if unreadable != nil {
		options.Inventory, _ = inventory.Load() // nothing to read, so nothing to fail
	}
	also.ModuleVariables = slices.Contains(options.Inventory.Groups(), "servers")
	findings, err = runner.Inspect(options).Lint(also)
	if unreadable != nil { // the warnings would be about what it sets
		findings = slices.DeleteFunc(findings, func(f event.Finding) bool { return f.Severity == event.Doubtful })
	}
	return append(findings, event.Findings(event.Fails, unreadable)...), err
}
