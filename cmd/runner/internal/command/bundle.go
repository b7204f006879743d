package command

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/report"
	"example.com/runner/runner"
)

const (
	bundlePlaybook = "bundle.yaml"
	statusRefused  = 2
)

func (p *program) bundleCommand() *cli.Command {
	shared := slices.DeleteFunc(playFlags(), func(flag cli.Flag) bool {
		return !slices.Contains([]string{"inventory", "extra-vars", "check", "verbose", "output"}, flag.Names()[0])
	})
	return &cli.Command{
		Name:      "bundle",
		Usage:     "collect all that an inventory needs, for a cluster without the internet",
		UsageText: "runner bundle [FOLDER] -i INVENTORY [--arch ARCH] [--from SOURCE]\nrunner bundle --verify FOLDER [-i INVENTORY]",
		Description: "It plays the project's bundle.yaml, and contacts no node. FOLDER defaults to the inventory's artifact_source.\n" +
			"Exit status: 0 done, 2 something is missing or damaged, 4 the input is wrong.",
		Flags: slices.Concat([]cli.Flag{
			repeated("arch", "collect for nodes of `ARCH`, such as arm64 (default: bundle_architectures, else amd64)"),
			text("from", "take files from the artifact source `SOURCE`, not from upstream"),
			toggle("verify", "download nothing; check every file, and with -i that the inventory needs no other"),
			text("project", "find bundle.yaml in `DIR` (default: the current folder)"),
		}, shared, projectFlags()),
		HideHelpCommand: true,
		Action: func(c *cli.Context) error {
			switch {
			case c.NArg() > 1 || c.NArg() == 1 && c.Args().First() == "":
				return diag.Hint(errors.New("bundle takes one folder"), "as in: runner bundle ./bundle -i inventory.yaml")
			case !c.Bool("verify"):
				return p.playAndReport(c)
			case c.NArg() == 0 || c.IsSet("from") || c.String("output") != "text":
				return diag.Hint(errors.New("--verify takes a folder, and neither --from nor --output"), "as in: runner bundle --verify ./bundle")
			}
			return p.verifyBundle(c)
		},
	}
}

func (p *program) verifyBundle(c *cli.Context) error {
	summary, err := p.VerifyBundle(c.Context, c.Args().First())
	if err != nil {
		report.Errors(os.Stderr, err, colorful(os.Stderr))
		p.status = statusRefused
		return nil
	}
	for _, line := range append([]string{"every file is intact"}, summary...) {
		fmt.Println(report.Printable(line))
	}
	if !c.IsSet("inventory") {
		return nil
	}
	return p.playAndReport(c)
}

// withBundle gives options the project's playbook, and the flags as its variables.
func withBundle(c *cli.Context, options runner.Options) (runner.Options, error) {
	playbook := filepath.Join(cmp.Or(c.String("project"), "."), bundlePlaybook)
	if _, err := os.Stat(playbook); errors.Is(err, fs.ErrNotExist) {
		return options, diag.Hint(fmt.Errorf("there is no %s", playbook),
			"run this in a project, or give --project")
	}
	options.Playbooks = []string{playbook}
	for variable, given := range map[string]string{"bundle_folder": c.Args().First(), "bundle_from": c.String("from")} {
		if given == "" {
			continue
		}
		if !strings.Contains(given, "://") { // a playbook's paths start at its own folder
			var err error
			if given, err = filepath.Abs(given); err != nil {
				return options, err
			}
		}
		options.ExtraVars = append(options.ExtraVars, plainVariable(variable, given))
	}
	if c.IsSet("arch") {
		options.ExtraVars = append(options.ExtraVars, plainVariable("bundle_architectures", strings.Join(c.StringSlice("arch"), ",")))
	}
	if c.Bool("verify") {
		options.ExtraVars = append(options.ExtraVars, "bundle_only_checks=true")
	}
	return options, nil
}

// plainVariable is for -e. Its text is never taken for a template.
func plainVariable(name, text string) string {
	return fmt.Sprintf("{%s: !unsafe %s}", name, strconv.Quote(text))
}
