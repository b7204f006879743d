// Package app is the whole runner program, for a binary of one's own with more modules.
package app

import (
	"os"

	"github.com/urfave/cli/v2"

	"example.com/runner/cmd/runner/internal/assets"
	_ "example.com/runner/cmd/runner/internal/collector" // sets up the garbage collector
	"example.com/runner/cmd/runner/internal/command"
	"example.com/runner/cmd/runner/internal/heartbeat"
	"example.com/runner/cmd/runner/internal/status"
	"example.com/runner/modules"
	"example.com/runner/modules/cluster"
	"example.com/runner/runner"
)

// Main runs the command line with the built-in modules and the given ones, and exits.
func Main(custom ...runner.Module) {
	os.Exit(command.Main(os.Args[1:], command.Parts{
		Modules:      append(modules.All(), custom...),
		Guard:        modules.QuorumGuard,
		VerifyBundle: cluster.VerifyBundle,
		Commands:     []*cli.Command{assets.Command(), heartbeat.Command()},
		Surveys:      []command.Survey{status.Survey()},
	}))
}
