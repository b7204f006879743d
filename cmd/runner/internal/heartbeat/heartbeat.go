// Package heartbeat is the command "runner heartbeat".
package heartbeat

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/report"
	"example.com/runner/modules/cluster/registration"
)

// Command has no flag for the token, which would be seen in the list of processes.
func Command() *cli.Command {
	return &cli.Command{
		Name:      "heartbeat",
		Usage:     "post the cluster's version and nodes to a URL",
		UsageText: "runner heartbeat [--url URL] [--name NAME] [--kubeconfig FILE]",
		Description: "The heartbeat addon runs this in a CronJob. RUNNER_HEARTBEAT_URL and RUNNER_HEARTBEAT_NAME stand in\n" +
			"for the flags, and RUNNER_HEARTBEAT_TOKEN is sent as a bearer token.",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "url", Usage: "the `URL` that gets the report"},
			&cli.StringFlag{Name: "name", Usage: "the cluster's `NAME` in the report"},
			&cli.StringFlag{Name: "kubeconfig", Usage: "use this `FILE`, not the pod's service account"},
			&cli.DurationFlag{Name: "timeout", Value: registration.HeartbeatLimit, Usage: "give up after this `TIME` (default: 30s)"},
		},
		HideHelpCommand: true,
		Action:          send,
	}
}

func send(c *cli.Context) error {
	beat := registration.Heartbeat{URL: cmp.Or(c.String("url"), os.Getenv("RUNNER_HEARTBEAT_URL")), Token: os.Getenv("RUNNER_HEARTBEAT_TOKEN"),
		Name: cmp.Or(c.String("name"), os.Getenv("RUNNER_HEARTBEAT_NAME")), Kubeconfig: c.String("kubeconfig"), Limit: c.Duration("timeout")}
	switch {
	case c.NArg() > 0:
		return errors.New("heartbeat takes only flags")
	case beat.URL == "":
		return diag.Hint(errors.New("there is no URL to report to"), "give --url, or set RUNNER_HEARTBEAT_URL")
	case beat.Limit <= 0:
		return errors.New("--timeout must be more than 0")
	}
	summary, err := beat.Send(c.Context)
	if err == nil {
		_, err = fmt.Println(report.Printable(summary))
	}
	return err
}
