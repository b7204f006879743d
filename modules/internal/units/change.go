package units

import (
	"context"

	"example.com/runner/runner"
)

// DaemonReload makes systemd read its unit files again.
func DaemonReload() runner.Change { return systemctl("reload systemd", "daemon-reload") }

// Enable makes a unit start at boot.
func Enable(name string) runner.Change { return systemctl("enable "+name, "enable", "--", name) }

// Start asks for a start and does not wait, because a unit of type notify may never finish
// starting. Follow it with Wait.
func Start(name string) runner.Change { return queue("start", name) }

// Restart is like Start, and disrupts the unit.
func Restart(name string) runner.Change {
	change := queue("restart", name)
	change.Disrupts = runner.Disruption{Action: runner.Restart, Unit: name}
	return change
}

// Stop stops a unit and waits until it has.
func Stop(name string) runner.Change {
	change := systemctl("stop "+name, "stop", "--", name)
	change.Disrupts = runner.Disruption{Action: runner.Stop, Unit: name}
	return change
}

// A unit that has hit its start limit refuses to start until its failure is forgotten.
const queueScript = `systemctl reset-failed -- "$2" 2>/dev/null
systemctl "$1" --no-block -- "$2"`

func queue(verb, name string) runner.Change {
	return runner.Change{Summary: verb + " " + name, Apply: func(ctx context.Context, h runner.Writer) error {
		return h.Do(ctx, runner.Command{Script: queueScript, Args: []string{verb, name}})
	}}
}

func systemctl(summary string, args ...string) runner.Change {
	return runner.Change{Summary: summary, Apply: func(ctx context.Context, h runner.Writer) error {
		return h.Run(ctx, append([]string{"systemctl"}, args...)...)
	}}
}
