package command

import (
	"cmp"
	"fmt"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"example.com/runner/cmd/runner/internal/importer"
	"example.com/runner/internal/ansiblecfg"
	"example.com/runner/internal/report"
	"example.com/runner/internal/transport"
	"example.com/runner/inventory"
)

func (p *program) importInventory(c *cli.Context) error {
	config, err := ansiblecfg.Load()
	if err != nil {
		return err
	}
	keys, err := p.keyring(c, config, false)
	if err != nil {
		return err
	}
	imported, err := importer.Import(c.String("import"), c.String("playbook-dir"), inventory.Loader{Vault: keys})
	if err != nil {
		return err
	}
	dir := cmp.Or(c.Args().First(), ".")
	if err := imported.Write(dir); err != nil {
		return err
	}
	next := "\nNext:\n"
	if filepath.Clean(dir) != "." {
		next += "  cd " + report.Printable(transport.Quote(dir)) + "\n"
	}
	_, err = fmt.Print(imported.Summary(dir) + next + "  runner init\n  runner plan site.yaml -i inventory.yaml\n")
	return err
}
