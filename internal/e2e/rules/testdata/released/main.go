// This program uses all that the first release's manual showed to authors of modules. It must always compile.
package main

import (
	"context"
	"strings"

	"example.com/runner/cmd/runner/app"
	"example.com/runner/runner"
)

type motdArgs struct {
	Text string `yaml:"text" required:"true" secret:"true" doc:"The greeting."`
	Path string `yaml:"path" default:"/etc/motd" doc:"The file that holds it."`
}

// planMotd only reads. The engine shows the plan in check mode, and applies it otherwise.
func planMotd(ctx context.Context, h runner.Reader, a motdArgs) (plan runner.Plan, err error) {
	have, err := h.Output(ctx, "sh", "-c", `[ ! -e "$1" ] || cat -- "$1"`, "sh", a.Path)
	if err == nil && have != strings.TrimSpace(a.Text) {
		plan.Add(runner.Change{Summary: "set the greeting", Path: a.Path, Before: have, After: a.Text,
			Disrupts: runner.Disruption{Action: runner.Restart, Unit: "ssh"},
			Apply: func(ctx context.Context, h runner.Writer) error {
				return h.Run(ctx, "sh", "-c", `printf '%s\n' "$2" >"$1"`, "sh", a.Path, a.Text)
			}})
	}
	return plan, err
}

func main() { app.Main(runner.NewModule("motd", "Sets the greeting that a login shows.", planMotd)) }
