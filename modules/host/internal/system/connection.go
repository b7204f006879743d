package system

import (
	"context"
	"errors"
	"time"

	"example.com/runner/runner"
)

type waitForConnectionArgs struct {
	Timeout        time.Duration `yaml:"timeout" default:"600" doc:"How long to wait."`
	Delay          time.Duration `yaml:"delay" doc:"How long to wait before the first try."`
	Sleep          time.Duration `yaml:"sleep" default:"1" doc:"How long to wait between tries."`
	ConnectTimeout time.Duration `yaml:"connect_timeout" default:"5" doc:"How long the first try may take. Each further one gets longer."`
}

func planWaitForConnection(_ context.Context, _ runner.Reader, a waitForConnectionArgs) (runner.Plan, error) {
	values := map[string]int{"elapsed": 0}
	return runner.Plan{Values: values, Changes: []runner.Change{{Summary: "wait for the host", Passive: true, Opaque: true,
		Apply: func(ctx context.Context, h runner.Writer) error {
			started := time.Now()
			defer func() { values["elapsed"] = int(time.Since(started).Seconds()) }()
			if err := pause(ctx, a.Delay); err != nil {
				return err
			}
			patience := max(a.ConnectTimeout, time.Second)
			err := runner.Until(ctx, a.Timeout, "a login", func(ctx context.Context) error {
				try, cancel := context.WithTimeout(ctx, patience)
				defer cancel()
				h.Reconnect() // the open connection may be to a host that is going down
				_, err := h.Output(try, "true")
				if err != nil {
					patience += time.Second
					_ = pause(ctx, max(a.Sleep, retryPause(err))) // Until notices an ended context
					return errors.New(err.Error())                // the task fails, so that rescue can act; it is not unreachable
				}
				return nil
			})
			if err != nil {
				return err
			}
			return runner.ErrUnchanged
		}}}}, nil
}
