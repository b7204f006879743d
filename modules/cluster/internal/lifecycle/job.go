package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"example.com/runner/internal/transport"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

const (
	jobUnit = "runner-uninstall"
	// A job that an earlier run started is followed, not doubled.
	startJobScript = `if systemctl is-active --quiet "$1"; then exit; fi
umask 077 && cat >"/run/$1.sh" && : >"/run/$1.log" || exit
exec systemd-run --quiet --collect --unit="$1" /bin/sh "/run/$1.sh"`
	followJobScript = `systemctl show --value -p ActiveState "$1" && cat "/run/$1.log"`
)

// runJob uninstalls as a unit of its own, since removing a network may cut the connection.
// It returns the job's complaints, ready to end an error with.
func runJob(ctx context.Context, h runner.Writer, job cluster.Script, timeout time.Duration) (complaints string, err error) {
	uninstall := hostfs.Script(job.Text+"uninstall\n", job.Vars)
	script := fmt.Sprintf("exec >>/run/%s.log 2>&1\nset -- %s\n%s", jobUnit, transport.Quote(uninstall.Args...), uninstall.Script)
	if err := h.Do(ctx, runner.Command{Script: startJobScript, Args: []string{jobUnit}, Stdin: strings.NewReader(script)}); err != nil {
		return "", err
	}
	var step string
	err = runner.Until(ctx, timeout, "the job "+jobUnit, func(waiting context.Context) error {
		ctx, cancel := context.WithTimeout(waiting, 30*time.Second)
		defer cancel()
		command := runner.Command{Script: followJobScript, Args: []string{jobUnit}}
		result, err := h.Read(ctx, command)
		if err != nil {
			h.Reconnect()
			return err
		}
		if err := runner.ExitError(command, result); err != nil {
			return runner.Permanent(err)
		}
		state, log, _ := strings.Cut(result.Stdout, "\n")
		if step, complaints = readJobLog(log); state != "inactive" && state != "failed" {
			return errors.New(step)
		}
		return nil
	})
	if err != nil {
		return "", runner.Hint(err, "the job goes on by itself, and logs to /run/%s.log; run this again to see how it ended", jobUnit)
	}
	if step != "done" {
		return "", runner.Hint(fmt.Errorf("the job ended at the step %q%s", step, complaints), "reboot the host, and run this again")
	}
	return complaints, nil
}

func readJobLog(log string) (step, complaints string) {
	step = "start"
	var lines []string
	for line := range strings.SplitSeq(strings.TrimSpace(log), "\n") {
		if name, isStep := strings.CutPrefix(line, "step "); isStep {
			step = name
		} else if line != "" {
			lines = append(lines, "\n  "+line)
		}
	}
	return step, strings.Join(lines[max(0, len(lines)-15):], "")
}
