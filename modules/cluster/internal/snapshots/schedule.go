package snapshots

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/internal/hostcmd"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/units"
	"example.com/runner/runner"
)

const (
	scheduleTimer   = "runner-etcd-snapshot.timer"
	scheduleScript  = "/etc/runner-etcd-snapshot.sh"
	scheduleUnits   = "/etc/systemd/system/runner-etcd-snapshot"
	scheduleHeading = "# Managed by runner, format 1\n"
)

// Nothing is deleted unless a new snapshot has been saved.
const saveAndPrune = `began=$(date +%s)
save "$name" || exit
list | while read -r file; do
	made=${file##*/}
	case $made in "$name-$node-"*) made=${made#"$name-$node-"} ;; *) continue ;; esac
	made=${made%.db} && made=${made%.zip}
	case $made in '' | *[!0-9]*) continue ;; esac
	[ "$made" -le "$spare_until" ] || [ $((began - made)) -lt "$keep_for" ] || rm -f -- "$file" || exit
done
`

const scheduleService = `[Unit]
Description=Snapshot of etcd

[Service]
Type=oneshot
UMask=0077
TimeoutStartSec=%d
ExecStart=/bin/sh ` + scheduleScript + "\n"

// The random delay keeps the servers from all saving at once.
const scheduleTimerText = `[Unit]
Description=Snapshots of etcd

[Timer]
OnCalendar=%s
RandomizedDelaySec=10min

[Install]
WantedBy=timers.target
`

func (a snapshotArgs) planSchedule(ctx context.Context, h runner.Reader, s server) (runner.Plan, error) {
	calendar := fmt.Sprintf("00/%d:00", a.Every/time.Hour)
	if a.Every == 24*time.Hour {
		calendar = "daily"
	}
	name := cmp.Or(a.Name, "scheduled")
	functions, functionsErr := s.store.Functions()
	old, readErr := hostfs.Read(scheduleScript).Ask(ctx, h)
	spec, err := cluster.SpecOf(h, "snapshot_keep_for")
	if err := cmp.Or(functionsErr, readErr, err); err != nil {
		return runner.Plan{}, err
	}
	spareUntil := s.newestBeforeTimer(name, old.Content)
	script := fmt.Sprintf("name=%s keep_for=%d spare_until=%s\n", name, max(1, cmp.Or(a.KeepFor, spec.Lifecycle.SnapshotKeepFor)/time.Second), spareUntil) +
		functions + saveAndPrune
	changes, err := hostfs.Ensure(ctx, h, hostfs.TextFile(scheduleScript, scheduleHeading+script, "0644"),
		hostfs.TextFile(scheduleUnits+".service", scheduleHeading+fmt.Sprintf(scheduleService, a.Timeout/time.Second), "0644"),
		hostfs.TextFile(scheduleUnits+".timer", scheduleHeading+fmt.Sprintf(scheduleTimerText, calendar), "0644"))
	if err != nil {
		return runner.Plan{}, err
	}
	timer, err := units.Read(ctx, h, scheduleTimer)
	if len(changes) > 0 || timer.NeedsReload || !timer.Enabled() || !timer.Active() {
		changes = append(changes, units.DaemonReload(), hostcmd.Change("start "+scheduleTimer, "systemctl", "enable", "--now", scheduleTimer))
	}
	return runner.Plan{Changes: changes}, err
}

var scheduleSettings = regexp.MustCompile(`(?m)^name=(\S+) keep_for=\d+(?: spare_until=(\d+))?$`)

// newestBeforeTimer is the Unix time of the last snapshot that had the name before the timer took it. Those are not the timer's.
func (s server) newestBeforeTimer(name, script string) string {
	if settings := scheduleSettings.FindStringSubmatch(script); settings != nil && settings[1] == name {
		return cmp.Or(settings[2], "0")
	}
	newest := cmp.Or(named(s.paths, name, s.store.NodeName())...)
	return strconv.FormatInt(max(0, newest.made.Unix()), 10)
}

func planUnscheduled(ctx context.Context, h runner.Reader) (plan runner.Plan, err error) {
	timer, err := units.Read(ctx, h, scheduleTimer)
	if err != nil {
		return plan, err
	}
	if timer.Enabled() || timer.Active() {
		plan.Add(hostcmd.Change("stop "+scheduleTimer, "systemctl", "disable", "--now", scheduleTimer))
	}
	files, err := hostfs.Ensure(ctx, h, hostfs.Absent{Path: scheduleUnits + ".timer"}, hostfs.Absent{Path: scheduleUnits + ".service"}, hostfs.Absent{Path: scheduleScript})
	if len(files) > 0 {
		plan.Add(append(files, units.DaemonReload())...)
	}
	return plan, err
}
