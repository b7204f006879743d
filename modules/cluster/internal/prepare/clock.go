package prepare

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"example.com/runner/modules/internal/packages"
	"example.com/runner/modules/internal/steps"
	"example.com/runner/modules/internal/units"
	"example.com/runner/runner"
)

const timesyncd = "systemd-timesyncd"

var timeDaemons = []string{"chrony", "chronyd", timesyncd, "ntp", "ntpd", "ntpsec", "openntpd"}

func surveyClock(h *host) {
	h.ask(`if systemd-detect-virt --quiet --container; then echo 'container yes'
else printf 'synchronized %s\n' "$(timedatectl show --property=NTPSynchronized --value 2>/dev/null)"; fi`)
}

// synchronized holds in a container too, whose clock is the machine's.
func (h host) synchronized() bool {
	return h.says.One("synchronized") == "yes" || h.says.One("container") != ""
}

// planClock leaves a daemon that runs alone, as it may only be waiting for its first answer.
func planClock(d *draft, h host) {
	if h.synchronized() {
		return
	}
	for _, name := range timeDaemons {
		if h.units[name].Running() {
			d.warn("the clock is not synchronized, although %s runs: see that it can reach its servers", name)
			return
		}
	}
	chrony := "chronyd"
	if h.packages.Manager == packages.Apt {
		chrony = "chrony"
	}
	d.Add(runner.Change{Summary: "start chrony, or else " + timesyncd, Apply: func(ctx context.Context, w runner.Writer) error {
		installed := false
		var failures []string
		for _, daemon := range [][2]string{{"chrony", chrony}, {timesyncd, timesyncd}} {
			added, err := startTimeDaemon(ctx, w, daemon[0], daemon[1])
			if err == nil || errors.Is(err, runner.ErrUnreachable) || ctx.Err() != nil {
				return err
			}
			lines := strings.Split(err.Error(), "\n")
			installed, failures = installed || added, append(failures, daemon[0]+": "+lines[len(lines)-1])
		}
		w.Warn("the clock is not synchronized, and no time service would start (%s)", strings.Join(failures, "; "))
		if installed {
			return nil
		}
		return runner.ErrUnchanged
	}})
}

func startTimeDaemon(ctx context.Context, h runner.Writer, pkg, unit string) (installed bool, err error) {
	state, err := units.Read(ctx, h.Reader, unit)
	if err != nil {
		return false, err
	}
	if !state.Exists() {
		if installed, err = installTimeDaemon(ctx, h, pkg); err != nil {
			return false, err
		}
	}
	if err := h.Run(ctx, "systemctl", "start", "--", unit); err != nil {
		return installed, err
	}
	// A unit whose conditions are not met "starts" without running.
	if state, err = units.Read(ctx, h.Reader, unit); err != nil || !state.Active() {
		return installed, errors.Join(err, fmt.Errorf("%s", state))
	}
	return installed, units.Enable(unit).Apply(ctx, h)
}

func installTimeDaemon(ctx context.Context, h runner.Writer, pkg string) (bool, error) {
	db, err := packages.Read(ctx, h.Reader)
	if err != nil {
		return false, err
	}
	// On Debian each time daemon removes the others. Only chrony may, or the two would take turns for ever.
	install := db.Install
	if pkg == "chrony" {
		install = db.Replace
	}
	changes, err := install(pkg)
	if err != nil {
		return false, err
	}
	return len(changes) > 0, steps.Apply(ctx, h, changes...)
}
