// Package command is runner's command line: flags in, one call, exit status out. What knows of
// Kubernetes is passed in as Parts, so that its tests need not link those libraries.
package command

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/urfave/cli/v2"

	"example.com/runner/internal/report"
	"example.com/runner/internal/vault"
	"example.com/runner/runner"
)

// statusNotRun is Ansible's status for input that it cannot use.
const statusNotRun = 4

var errInterrupted = errors.New("interrupted")

// Parts is what a binary adds to the command line.
type Parts struct {
	Modules []runner.Module
	// Guard makes a run's guard, given --allow-quorum-loss.
	Guard func(allowLoss bool) runner.Guard
	// VerifyBundle is "bundle --verify".
	VerifyBundle func(ctx context.Context, folder string) (summary []string, err error)
	// Commands follow the built-in ones. An Action's error is printed and gives status 4,
	// and its context ends at Ctrl-C.
	Commands []*cli.Command
	Surveys  []Survey
}

// program is one call of the command line.
type program struct {
	Parts
	console *console
	status  int
	keys    *vault.Keyring // nil until the vault passwords are known
}

// Main runs the command that args name and returns the exit status.
func Main(args []string, parts Parts) int {
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	interrupt := func() { cancel(errInterrupted) }
	interruptOnSignal(ctx, interrupt)

	p := &program{Parts: parts, console: &console{interrupt: interrupt}}
	app := p.app()
	if len(args) > 0 && args[0] == completeWord {
		p.complete(app, args[1:])
		return 0
	}
	args, err := arrange(app, args)
	if err == nil {
		err = app.RunContext(ctx, append([]string{app.Name}, args...))
	}
	if err != nil {
		report.Errors(os.Stderr, p.keys.Masker().Error(err), colorful(os.Stderr))
		return statusNotRun
	}
	return p.status
}

func (p *program) app() *cli.App {
	return &cli.App{
		Name:      "runner",
		HelpName:  "runner",
		Usage:     "run Ansible-style playbooks over SSH, and build Kubernetes clusters with them",
		UsageText: "runner init my-cluster\nrunner play site.yaml -i inventory.yaml",
		Commands: append([]*cli.Command{
			p.initCommand(),
			p.playCommand(),
			p.planCommand(),
			p.execCommand(),
			p.lintCommand(),
			p.bundleCommand(),
			p.inventoryCommand(),
			p.vaultCommand(),
			p.docCommand(),
			p.schemaCommand(),
			completionCommand(),
		}, append(p.surveyCommands(), p.Commands...)...),
		Flags: []cli.Flag{toggle("version", "print the version")},
		Action: func(c *cli.Context) error {
			if c.Bool("version") {
				_, err := fmt.Println(version())
				return err
			}
			return cli.ShowAppHelp(c)
		},
		DisableSliceFlagSeparator: true,                         // -e a=1,2 is one value
		ExitErrHandler:            func(*cli.Context, error) {}, // Main reports errors
	}
}

func version() string {
	release := "(unknown)"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		release = info.Main.Version
	}
	return fmt.Sprintf("runner %s %s %s/%s", release, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
