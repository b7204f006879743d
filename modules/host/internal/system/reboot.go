package system

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"example.com/runner/runner"
)

type rebootArgs struct {
	RebootTimeout   time.Duration `yaml:"reboot_timeout" aliases:"reboot_timeout_sec" default:"600" doc:"How long to wait for the new boot, and then again for test_command."`
	ConnectTimeout  time.Duration `yaml:"connect_timeout" aliases:"connect_timeout_sec" default:"20" doc:"How long one try at logging in may take."`
	PreRebootDelay  time.Duration `yaml:"pre_reboot_delay" doc:"How long to wait before the reboot."`
	PostRebootDelay time.Duration `yaml:"post_reboot_delay" doc:"How long to wait after asking for the reboot, before looking for the host."`
	TestCommand     string        `yaml:"test_command" default:"whoami" doc:"A shell command that succeeds once the host is ready."`
	RebootCommand   string        `yaml:"reboot_command" doc:"A shell command that reboots the host. Default: shutdown -r now, or reboot."`
	BootTimeCommand string        `yaml:"boot_time_command" default:"cat /proc/sys/kernel/random/boot_id" doc:"A shell command whose output differs at each boot."`
	Msg             string        `yaml:"msg" default:"Reboot started by runner" doc:"What users who are logged in are told."`
	SearchPaths     []string      `yaml:"search_paths" doc:"Folders to search for the reboot program before the usual ones."`
}

type rebootValues struct {
	Rebooted bool `yaml:"rebooted"`
	Elapsed  int  `yaml:"elapsed"`
}

func planReboot(ctx context.Context, h runner.Reader, a rebootArgs) (runner.Plan, error) {
	if _, port, err := h.Endpoint(ctx); err != nil {
		return runner.Plan{}, err
	} else if port == 0 {
		return runner.Plan{}, runner.Hint(errors.New("a reboot over a local connection would take down the machine that runs the playbook"),
			"reach the host over SSH from another machine")
	}
	boot, err := a.readBoot(ctx, h)
	if err != nil {
		return runner.Plan{}, err
	}
	values := &rebootValues{Rebooted: true} // as check mode returns it
	return runner.Plan{Values: values, Changes: []runner.Change{{
		Summary: "reboot", Disrupts: runner.Disruption{Action: runner.Reboot},
		Apply: func(ctx context.Context, h runner.Writer) error {
			values.Rebooted = false
			if err := pause(ctx, a.PreRebootDelay); err != nil {
				return err
			}
			started := time.Now()
			defer func() { values.Elapsed = int(time.Since(started).Seconds()) }()
			if err := a.request(ctx, h); err != nil {
				return err
			}
			if err := a.awaitBoot(ctx, h.Reader, boot); err != nil {
				return err
			}
			values.Rebooted = true
			return runner.Until(ctx, a.RebootTimeout, "test_command to succeed", func(ctx context.Context) error {
				return h.Run(ctx, "sh", "-c", a.TestCommand)
			})
		},
	}}}, nil
}

func (a rebootArgs) readBoot(ctx context.Context, h runner.Reader) (string, error) {
	boot, err := h.Output(ctx, "sh", "-c", a.BootTimeCommand)
	if err == nil && boot == "" {
		err = errors.New("boot_time_command printed nothing, so a new boot cannot be told from this one")
	}
	return boot, err
}

const rebootScript = `PATH=${1:+$1:}$PATH
if [ -n "$2" ]; then sh -c "$2"
elif command -v shutdown >/dev/null; then shutdown -r now -- "$3"
else reboot
fi`

// request takes a command that is killed, cut off or left hanging for the reboot having begun.
func (a rebootArgs) request(ctx context.Context, h runner.Writer) error {
	command := runner.Command{Script: rebootScript, Args: []string{strings.Join(a.SearchPaths, ":"), a.RebootCommand, a.Msg}}
	asking, cancel := context.WithTimeout(ctx, a.RebootTimeout)
	defer cancel()
	result, err := h.Exec(asking, command)
	if err != nil || result.Exit > 128 {
		return context.Cause(ctx)
	}
	if err := runner.ExitError(command, result); err != nil {
		return fmt.Errorf("the host refused to reboot: %w", err)
	}
	return nil
}

func (a rebootArgs) awaitBoot(ctx context.Context, h runner.Reader, oldBoot string) error {
	h.Reconnect()
	if err := pause(ctx, a.PostRebootDelay); err != nil {
		return err
	}
	return runner.Until(ctx, a.RebootTimeout, "the host to boot", func(ctx context.Context) error {
		try, cancel := context.WithTimeout(ctx, a.ConnectTimeout)
		defer cancel()
		boot, err := a.readBoot(try, h)
		switch {
		case err != nil:
			// A firewall that limits logins counts refused tries too, so hurrying would keep us out.
			h.Reconnect()
			_ = pause(ctx, retryPause(err)) // Until notices an ended context
			return err
		case boot == oldBoot:
			return errors.New("it has not gone down yet")
		}
		return nil
	})
}

// retryPause keeps below UFW's limit of six logins in 30 seconds while the host turns us away.
func retryPause(err error) time.Duration {
	if strings.Contains(err.Error(), "refused") {
		return 6 * time.Second
	}
	return time.Second
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
