// Package assets is the command "runner assets".
package assets

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/urfave/cli/v2"

	"example.com/runner/cmd/runner/internal/origin"
	"example.com/runner/internal/diag"
	"example.com/runner/internal/report"
	"example.com/runner/modules/cluster/addons"
)

// flagsOf has each action's flags, besides --project.
var flagsOf = map[string][]string{"list": nil, "eject": nil, "diff": nil, "update": {"keep-local"}, "pin": {"image", "mirror", "plain-http", "refresh"}}

// Command takes its action as an operand, so that flags may stand anywhere.
func Command() *cli.Command {
	return &cli.Command{
		Name:      "assets",
		Usage:     "keep a project's copies of built-in playbooks, roles and addons up to date",
		UsageText: "runner assets list | eject | diff | update | pin [NAME...] [flags]",
		Description: `list    say how each stands to this release
eject   copy built-in ones into the project, to edit them
diff    show your changes, and this release's
update  take in this release's changes; yours are never overwritten
pin     look up the digests of addons' images, for addons/pins.yaml`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "project", Value: ".", Usage: "the project's `DIR`"},
			&cli.BoolFlag{Name: "keep-local", Usage: "update: leave files in conflict as they are, and count them as merged"},
			&cli.StringSliceFlag{Name: "image", Usage: "pin: also this `IMAGE`, which your values bring in"},
			&cli.StringSliceFlag{Name: "mirror", Usage: "pin: ask a `MIRROR`, given as REGISTRY=HOST/PATH; * is every registry"},
			&cli.BoolFlag{Name: "plain-http", Usage: "pin: ask without TLS"},
			&cli.BoolFlag{Name: "refresh", Usage: "pin: ask again about images that have a pin"},
		},
		HideHelpCommand: true,
		Action:          run,
	}
}

func run(c *cli.Context) error {
	action, names, dir := c.Args().First(), c.Args().Tail(), c.String("project")
	allowed, known := flagsOf[action]
	if !known {
		return diag.Suggest(fmt.Errorf("assets needs an action, not %q", action), action, slices.Collect(maps.Keys(flagsOf)))
	}
	for _, flag := range c.LocalFlagNames() {
		if flag != "project" && !slices.Contains(allowed, flag) {
			return fmt.Errorf("assets %s does not take --%s", action, flag)
		}
	}
	if _, err := os.ReadDir(dir); err != nil {
		return fmt.Errorf("the project: %w", err)
	}
	var out strings.Builder
	var err error
	if action == "pin" {
		err = pin(&out, c, names)
	} else {
		err = compare(&out, c, action, names)
	}
	_, printErr := fmt.Print(report.Printable(out.String()))
	return errors.Join(err, printErr)
}

func compare(out *strings.Builder, c *cli.Context, action string, names []string) error {
	release, err := origin.ThisRelease()
	if err != nil {
		return err
	}
	project, err := origin.Open(c.String("project"), release)
	if err != nil {
		return err
	}
	assets, err := project.Select(names)
	if err != nil {
		return err
	}
	var done []origin.Action
	switch action {
	case "list":
		return list(out, assets)
	case "diff":
		diff(out, slices.DeleteFunc(slices.Clone(assets), func(a origin.Asset) bool { return !project.Due(a) }))
		return nil
	case "eject":
		if len(names) == 0 {
			return diag.Hint(errors.New("name what to eject"), `"runner assets list" has the names`)
		}
		done, err = project.Eject(assets)
	case "update":
		if done, err = project.Update(assets, c.Bool("keep-local")); err == nil {
			defer remind(out, c.String("project"))
		}
	}
	for _, action := range done {
		fmt.Fprintln(out, action.Verb, action.Path)
	}
	if len(done) == 0 && err == nil {
		fmt.Fprintln(out, "Nothing to do.")
	}
	return err
}

// remind says why the project cannot be run yet, if that is so.
func remind(out *strings.Builder, dir string) {
	if err := origin.CheckMigrated(dir); err != nil {
		fmt.Fprintf(out, "\nNo playbook runs yet, since %v.\n%s.\n", err, diag.HintOf(err))
	}
}

func list(out *strings.Builder, assets []origin.Asset) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, asset := range assets {
		if description := asset.Description(); description != "" {
			fmt.Fprintf(table, "%s\t%s\t%s\n", asset.Name, asset.Status(), description)
		} else {
			fmt.Fprintf(table, "%s\t%s\n", asset.Name, asset.Status())
		}
	}
	return table.Flush()
}

func diff(out *strings.Builder, assets []origin.Asset) {
	for _, asset := range assets {
		for _, f := range asset.Files {
			if f.State() == origin.Unchanged {
				continue
			}
			from := ""
			if f.Release != "" {
				from = " (copied from runner " + f.Release + ")"
			}
			fmt.Fprintf(out, "%s: %s%s\n%s\n", f.Path, f.State(), from, f.Diff())
		}
	}
}

func pin(out *strings.Builder, c *cli.Context, names []string) error {
	request := addons.Pinning{Folder: filepath.Join(c.String("project"), "addons"), Images: c.StringSlice("image"),
		Mirrors: map[string]string{}, PlainHTTP: c.Bool("plain-http"), Refresh: c.Bool("refresh")}
	for _, name := range names {
		request.Addons = append(request.Addons, strings.TrimPrefix(filepath.Clean(name), "addons/"))
	}
	for _, pair := range c.StringSlice("mirror") {
		registry, mirror, paired := strings.Cut(pair, "=")
		if !paired {
			return errors.New("--mirror takes REGISTRY=HOST/PATH")
		}
		request.Mirrors[registry] = mirror
	}
	pinned, err := request.Pin(c.Context)
	if err != nil {
		return err
	}
	for _, image := range pinned {
		fmt.Fprintln(out, "pinned", image)
	}
	if len(pinned) == 0 {
		fmt.Fprintln(out, "Nothing to do.")
	}
	return nil
}
