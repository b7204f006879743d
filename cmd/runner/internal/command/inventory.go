package command

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"example.com/runner/cmd/runner/internal/listing"
	"example.com/runner/internal/diag"
	"example.com/runner/internal/report"
	"example.com/runner/runner"
)

func (p *program) inventoryCommand() *cli.Command {
	return &cli.Command{
		Name:  "inventory",
		Usage: "show groups, hosts and variables, and where a variable is set",
		UsageText: "runner inventory [--graph] [GROUP] [-i INVENTORY]\nrunner inventory --list | --host HOST\n" +
			"runner inventory --explain VARIABLE [PATTERN]\nrunner inventory --import FILE [DIR]",
		Description: "Templates are shown as written. Vault values, passwords and tokens are masked.",
		Flags: slices.Concat([]cli.Flag{
			toggle("graph", "show the groups and hosts as a tree; the default"),
			toggle("list", "print everything as JSON, as ansible-inventory does"),
			text("host", "print the variables of `HOST` as JSON"),
			text("explain", "show where `VARIABLE` is set for each host, and what that overrides"),
			text("import", "write DIR/inventory.yaml from `FILE`: an inventory of k3s-ansible, or RKE's cluster.yml"),
			text("playbook-dir", "read group_vars and host_vars in `FOLDER` instead of the current one"),
		}, flagsOfPlay("inventory"), projectFlags()),
		HideHelpCommand: true,
		Action:          p.showInventory,
	}
}

func checkInventoryFlags(c *cli.Context) error {
	views := slices.DeleteFunc([]string{"import", "graph", "list", "explain", "host"}, func(flag string) bool { return !c.IsSet(flag) })
	operands := 1
	if c.IsSet("list") || c.IsSet("host") {
		operands = 0
	}
	switch {
	case len(views) > 1 && views[0] != "explain":
		return diag.Hint(fmt.Errorf("--%s and --%s do not go together", views[0], views[1]), "give one of them")
	case c.IsSet("import") && (c.IsSet("inventory") || c.NArg() > 1 || c.String("import") == ""):
		return diag.Hint(errors.New("--import takes one file, and one folder to write to"), "write it like: runner inventory --import cluster.yml my-cluster")
	case c.NArg() > operands:
		return diag.Hint(fmt.Errorf("unexpected %q", c.Args().Get(operands)), "give an inventory with -i")
	}
	return nil
}

func (p *program) showInventory(c *cli.Context) error {
	if err := checkInventoryFlags(c); err != nil {
		return err
	}
	if c.IsSet("import") {
		return p.importInventory(c)
	}
	var options runner.Options
	err := p.loadProject(c, &options)
	warnings := options.Config.Warnings
	if err == nil && len(options.Config.Inventory) == 0 {
		err = diag.Hint(errors.New("no inventory is given"), "name one with -i")
	}
	if err == nil && c.IsSet("playbook-dir") {
		_, err = os.ReadDir(c.String("playbook-dir"))
	}
	if err == nil {
		err = options.Inventory.AddVarsFolder(cmp.Or(c.String("playbook-dir"), "."))
		warnings = append(warnings, options.Inventory.Warnings()...)
	}
	for _, warning := range warnings {
		report.Warning(os.Stderr, options.Vault.Masker().Text(warning), colorful(os.Stderr))
	}
	if err != nil {
		return err
	}
	var shown string
	switch l := listing.New(options.Inventory, options.Vault.Masker()); {
	case c.IsSet("explain"):
		shown, err = l.Explain(c.String("explain"), cmp.Or(c.String("host"), c.Args().First(), "all"))
	case c.IsSet("host"):
		shown, err = l.Host(c.String("host"))
	case c.IsSet("list"):
		shown, err = l.List()
	default:
		shown, err = l.Graph(cmp.Or(c.Args().First(), "all"))
	}
	if err == nil {
		_, err = fmt.Print(shown)
	}
	return err
}
