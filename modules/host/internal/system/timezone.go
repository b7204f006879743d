package system

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

type timezoneArgs struct {
	Name string `yaml:"name" required:"true" doc:"The zone, such as Europe/Paris or UTC."`
}

var zoneName = regexp.MustCompile(`^\w[\w+-]*(/[\w+-]+)*$`)

func (a timezoneArgs) Validate() error {
	if !zoneName.MatchString(a.Name) {
		return fmt.Errorf("%q is not the name of a time zone", a.Name)
	}
	return nil
}

const zones = "/usr/share/zoneinfo/"

// timedatectl also tells systemd's timers.
const setZoneScript = `timedatectl set-timezone "$1" 2>/dev/null || ln -sfn -- "` + zones + `$1" /etc/localtime`

func planTimezone(ctx context.Context, h runner.Reader, a timezoneArgs) (plan runner.Plan, err error) {
	infos, err := hostfs.Inspect(ctx, h, hostfs.Query{Path: "/etc/localtime"}, hostfs.Stat(zones+a.Name), hostfs.Stat(zones),
		hostfs.ReadToEdit("/etc/timezone"))
	if err != nil {
		return plan, err
	}
	unknown := fmt.Errorf("the host has no time zone %s", a.Name)
	switch _, have, _ := strings.Cut(infos[0].Target, "zoneinfo/"); {
	case !infos[2].Exists():
		plan.Deferred = runner.Hint(unknown, "install the package tzdata")
	case infos[1].Kind != hostfs.Regular:
		return plan, runner.Hint(unknown, "see the names under %s", zones)
	case have != a.Name:
		plan.Add(runner.Change{Summary: "set the time zone to " + a.Name, Path: "time zone", Before: have + "\n", After: a.Name + "\n",
			Apply: func(ctx context.Context, h runner.Writer) error {
				return h.Do(ctx, runner.Command{Script: setZoneScript, Args: []string{a.Name}})
			}})
	}
	// Debian repeats the name there, and containers mount it.
	if repeated := infos[3]; repeated.Kind == hostfs.Regular && strings.TrimSpace(repeated.Content) != a.Name {
		changes, err := hostfs.File{Content: hostfs.Text(a.Name + "\n"), UnsafeWrites: true}.Changes(repeated)
		plan.Add(changes...)
		return plan, err
	}
	return plan, nil
}
