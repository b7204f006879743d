package command

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"example.com/runner/cmd/runner/internal/project"
	"example.com/runner/internal/diag"
	"example.com/runner/runner"
)

func (p *program) schemaCommand() *cli.Command {
	return &cli.Command{
		Name:            "schema",
		Usage:           "print a JSON Schema, with which an editor completes and checks files",
		UsageText:       "runner schema [playbook | tasks | inventory]\nrunner schema --write",
		Flags:           []cli.Flag{toggle("write", "write all three to "+project.SchemaFolder+"/, where \"runner init\" put them")},
		HideHelpCommand: true,
		Action:          p.schema,
	}
}

func (p *program) schema(c *cli.Context) error {
	schemas, err := runner.Inspect(runner.Options{Modules: p.Modules}).Schemas()
	kind := cmp.Or(c.Args().First(), "playbook")
	switch {
	case err != nil:
		return err
	case c.NArg() > 1 || c.NArg() == 1 && c.Bool("write"):
		return diag.Hint(errors.New("schema takes one kind of file, or --write"), "as in: runner schema inventory")
	case c.Bool("write"):
		return project.WriteSchemas(".", schemas)
	case schemas[kind] == nil:
		return diag.Hint(fmt.Errorf("there is no schema %q", kind), "choose from: playbook, tasks, inventory")
	}
	_, err = os.Stdout.Write(schemas[kind])
	return err
}
