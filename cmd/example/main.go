// Example is runner with one more module, "motd".
package main

import (
	"context"
	"strings"

	"example.com/runner/cmd/runner/app"
	"example.com/runner/modules/host"
	"example.com/runner/runner"
)

type motdArgs struct {
	Text string `yaml:"text" required:"true" doc:"The greeting."`
	Path string `yaml:"path" default:"/etc/motd" doc:"The file that holds it."`
}

type motdResult struct {
	Path string `yaml:"path" doc:"The file that holds the greeting."`
}

var motd = runner.NewModule("motd", "Sets the greeting that a login shows.", planMotd).Returning(motdResult{})

// planMotd only reads. The engine shows the plan in check mode, and applies it otherwise.
func planMotd(ctx context.Context, h runner.Reader, a motdArgs) (runner.Plan, error) {
	changes, err := host.WriteFile(ctx, h, a.Path, strings.TrimSpace(a.Text)+"\n", 0o644)
	return runner.Plan{Changes: changes, Values: motdResult{Path: a.Path}}, err
}

func main() { app.Main(motd) }
