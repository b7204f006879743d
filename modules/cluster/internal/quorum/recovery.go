package quorum

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/runner/modules/cluster/internal/batch"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/etcd"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/internal/units"
	"example.com/runner/runner"
)

// await waits until systemd has carried the disruptions out and, if the server is meant to
// return and was not stopped, until it is healthy.
func (s *server) await(ctx context.Context, timeout time.Duration, returns bool) error {
	err := runner.Until(ctx, timeout, s.h.Name()+" to be a healthy server again", func(ctx context.Context) error {
		if stopped, err := s.carriedOut(ctx, returns); err != nil || stopped || !returns {
			return err
		}
		return s.healthy(ctx)
	})
	return runner.Hint(err, "no other server is touched until it is; see journalctl -u %s there, or raise server_recovery_timeout", s.unit.Name)
}

// carriedOut fails while a job is pending, since the old process would still pass for healthy. A
// server that is not meant to return may hang in its start, which is no reason to wait.
func (s *server) carriedOut(ctx context.Context, returns bool) (stopped bool, err error) {
	names := []string{s.unit.Name}
	for _, d := range s.disruptions {
		if d.Unit != "" {
			names = append(names, d.Unit)
		}
	}
	var system string
	var reads batch.Reads
	states := map[string]units.State{}
	reads.Text(&system, runner.Command{Script: "systemctl is-system-running || :"})
	reads.Units(states, names...)
	if err := reads.Run(ctx, s.h); strings.TrimSpace(system) == "stopping" {
		return false, errors.New("the host is shutting down")
	} else if err != nil {
		return false, err
	}
	for _, state := range states {
		if state.Busy() && (returns || state.ActiveState != "activating") {
			return false, fmt.Errorf("%s, with a job pending", state)
		}
		stopped = stopped || !state.Running() && slices.Contains(s.disruptions, runner.Disruption{Action: runner.Stop, Unit: state.Name})
	}
	return stopped, nil
}

// healthy is nil if the unit runs, the member votes and the API is ready.
func (s *server) healthy(ctx context.Context) error {
	state, err := units.Read(ctx, s.h, s.unit.Name)
	if err != nil {
		return err
	}
	if !state.Active() {
		return errors.New(state.String())
	}
	if _, err := s.observe(ctx); err != nil {
		return err
	}
	if s.member {
		if err := s.probeOn(ctx, s.h, s.network).Err(); err != nil {
			return err
		}
	}
	if s.api == nil {
		return nil
	}
	return s.askAPI(ctx)
}

// CheckServing is nil if a server does its part: its own API is ready or, in a role without one, its etcd member votes.
func CheckServing(ctx context.Context, h runner.Reader) error {
	if cluster.ServerRoleOf(h, h.Name()).RunsAPI() {
		api, err := kubeapi.ThroughReady(ctx, h)
		if err != nil {
			return err
		}
		return api.Close()
	}
	return CheckVotes(ctx, h)
}

// CheckVotes is nil if the host's etcd member serves a read that needs a majority.
func CheckVotes(ctx context.Context, h runner.Reader) error {
	s, err := findMember(ctx, h)
	if err != nil {
		return err
	}
	return s.probeOn(ctx, s.h, s.network).Err()
}

func (s *server) askAPI(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 3*etcd.ProbeTimeout)
	defer cancel()
	return s.api.CheckReady(ctx, s.h.Name())
}
