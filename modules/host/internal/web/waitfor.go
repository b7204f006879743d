package web

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"example.com/runner/internal/pyregex"
	"example.com/runner/internal/value"
	"example.com/runner/runner"
)

type waitArgs struct {
	Host           string        `yaml:"host" default:"127.0.0.1" doc:"The name or address to connect to, from the host."`
	Port           int           `yaml:"port" doc:"The TCP port to wait for."`
	Path           string        `yaml:"path" doc:"The path to wait for. With neither port nor path, the task sleeps for timeout."`
	State          string        `yaml:"state" default:"started" choices:"started,present,stopped,absent,drained" doc:"Open or there; closed or gone; or, for drained, without connections."`
	SearchRegex    string        `yaml:"search_regex" doc:"A regular expression that the file, or what the port sends, must match."`
	Timeout        time.Duration `yaml:"timeout" default:"300" doc:"How long to wait in all."`
	Delay          time.Duration `yaml:"delay" doc:"How long to wait before the first try."`
	Sleep          time.Duration `yaml:"sleep" doc:"The least time between tries."`
	ConnectTimeout time.Duration `yaml:"connect_timeout" default:"5" doc:"How long one try to connect may take."`
	Msg            string        `yaml:"msg" doc:"What to say when the time is up."`
	ActiveStates   []string      `yaml:"active_connection_states" default:"ESTABLISHED,FIN_WAIT1,FIN_WAIT2,SYN_RECV,SYN_SENT,TIME_WAIT" doc:"The TCP states that count as a connection, for drained."`
	ExcludeHosts   []string      `yaml:"exclude_hosts" doc:"Peers whose connections do not count, for drained."`
}

func (a waitArgs) Validate() error {
	switch {
	case a.Port != 0 && a.Path != "":
		return errors.New("give port or path, not both")
	case a.Port < 0 || a.Port > 65535:
		return fmt.Errorf("%d is no port", a.Port)
	case a.Path != "" && a.State == "stopped":
		return errors.New("state: stopped is for a port; a path is absent")
	case a.Port == 0 && a.State == "drained":
		return errors.New("state: drained needs a port")
	}
	for _, state := range a.ActiveStates {
		if tcpStates[state] == "" {
			return fmt.Errorf("%s is no TCP state", state)
		}
	}
	_, err := pyregex.Compile(a.SearchRegex, pyregex.Multiline)
	return err
}

// waiter is one run of wait_for.
type waiter struct {
	waitArgs
	h      runner.Reader
	values *runner.Dict
}

func planWaitFor(_ context.Context, h runner.Reader, a waitArgs) (runner.Plan, error) {
	w := waiter{a, h, value.NewDict("state", a.State, "port", nullable(a.Port), "path", nullable(a.Path),
		"search_regex", nullable(a.SearchRegex), "match_groups", []any{}, "match_groupdict", &runner.Dict{}, "elapsed", 0)}
	what, probe := w.goal()
	return runner.Plan{Values: w.values, Changes: []runner.Change{{Summary: "wait for " + what, Passive: true, Opaque: true,
		Apply: func(ctx context.Context, _ runner.Writer) error {
			defer func(start time.Time) { w.values.Set("elapsed", secondsSince(start)) }(time.Now())
			if probe == nil {
				return sleep(ctx, a.Delay+a.Timeout)
			}
			return w.wait(ctx, what, probe)
		}}}}, nil
}

func nullable[T comparable](v T) any {
	if v == *new(T) {
		return nil
	}
	return v
}

func (w waiter) address() string {
	return net.JoinHostPort(strings.Trim(w.Host, "[]"), strconv.Itoa(w.Port))
}

func (w waiter) goal() (what string, probe func(context.Context) error) {
	gone := w.State == "stopped" || w.State == "absent"
	switch {
	case w.Path != "" && gone:
		return w.Path + " to go", w.pathGone
	case w.Path != "":
		return w.Path, w.pathThere
	case w.Port == 0:
		return (w.Delay + w.Timeout).String(), nil
	case w.State == "drained":
		return w.address() + " to drain", w.drained
	case gone:
		return w.address() + " to close", w.portClosed
	}
	return w.address(), w.portOpen
}

func (w waiter) wait(ctx context.Context, what string, probe func(context.Context) error) error {
	if err := sleep(ctx, w.Delay); err != nil {
		return err
	}
	var next time.Time
	// Even a delay as long as the timeout leaves time for one try.
	err := runner.Until(ctx, max(w.Timeout-w.Delay, time.Second), what, func(ctx context.Context) error {
		if err := sleep(ctx, time.Until(next)); err != nil {
			return err
		}
		next = time.Now().Add(w.Sleep)
		err := probe(ctx)
		if errors.Is(err, runner.ErrUnreachable) {
			return runner.Permanent(err)
		}
		return err
	})
	if err != nil && w.Msg != "" {
		w.values.Set("msg", w.Msg)
		return fmt.Errorf("%s: %w", w.Msg, err)
	}
	return err
}

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
