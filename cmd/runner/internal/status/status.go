// Package status is the command "runner status".
package status

import (
	"errors"
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"example.com/runner/cmd/runner/internal/command"
	"example.com/runner/internal/report"
	"example.com/runner/modules/cluster/status"
	"example.com/runner/runner"
)

// Survey has the exit statuses that monitoring plugins have.
func Survey() command.Survey {
	return command.Survey{Run: show, Command: cli.Command{
		Name:        "status",
		Usage:       "show how a cluster is, and why a host is not in it; write nothing",
		UsageText:   "runner status -i INVENTORY [--output json] [flags]",
		Description: "Exit status: 0 all is well, 1 warnings only, 2 a fault,\n3 no fault but something is unknown, 4 the input is wrong.",
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "all", Usage: "list every node and problem, however long that gets", DisableDefaultText: true},
			&cli.DurationFlag{Name: "deadline", Value: 30 * time.Second, Usage: "after this `TIME`, show what is known (default: 30s)"},
			&cli.DurationFlag{Name: "snapshot-age", Value: 48 * time.Hour, Usage: "warn without a snapshot younger than `TIME`; 0 never does (default: 48h)"},
		},
	}}
}

func show(c *cli.Context, options runner.Options, screen report.Screen) (int, error) {
	request := status.Request{Deadline: c.Duration("deadline"), SnapshotAge: c.Duration("snapshot-age"), JSON: c.String("output") == "json", Screen: screen}
	switch {
	case request.Deadline <= 0:
		return 0, errors.New("--deadline must be more than 0")
	case request.SnapshotAge < 0:
		return 0, errors.New("--snapshot-age cannot be negative")
	case c.Bool("all"):
		request.Screen.Height = 0
	}
	return status.Show(c.Context, os.Stdout, options, request)
}
