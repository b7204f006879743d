package command

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"example.com/runner/internal/diag"
)

func toggle(name, usage string, aliases ...string) cli.Flag {
	return &cli.BoolFlag{Name: name, Aliases: aliases, Usage: usage, DisableDefaultText: true}
}

func text(name, usage string, aliases ...string) cli.Flag {
	return &cli.StringFlag{Name: name, Aliases: aliases, Usage: usage}
}

func repeated(name, usage string, aliases ...string) cli.Flag {
	return &cli.StringSliceFlag{Name: name, Aliases: aliases, Usage: usage, KeepSpace: true}
}

// The library's own form repeats every alias, and is twice as wide as a terminal.
func init() { cli.FlagStringer = helpLine }

var placeholder = regexp.MustCompile("`(\\w+)`")

func helpLine(flag cli.Flag) string {
	names, usage := flag.Names(), flag.(cli.DocGenerationFlag).GetUsage()
	line := "    --" + names[0]
	if short := names[len(names)-1]; len(short) == 1 {
		line = "-" + short + ", --" + names[0]
	}
	if m := placeholder.FindStringSubmatch(usage); m != nil {
		line += " " + m[1]
	}
	if f, ok := flag.(*cli.StringFlag); ok && f.Value != "" {
		usage += " (default: " + f.Value + ")"
	}
	return line + "\t" + strings.ReplaceAll(usage, "`", "")
}

func oneOf(c *cli.Context, flag string, choices ...string) error {
	if slices.Contains(choices, c.String(flag)) {
		return nil
	}
	return diag.Hint(fmt.Errorf("--%s cannot be %q", flag, c.String(flag)), "choose from: %s", strings.Join(choices, ", "))
}
