package quorum

import (
	"context"
	"time"

	"example.com/runner/modules/cluster/internal/batch"
	"example.com/runner/modules/cluster/internal/etcd"
	"example.com/runner/runner"
)

const unitStateScript = `read -r uptime _ </proc/uptime; echo "Uptime $uptime"; echo "System $(systemctl is-system-running)"
systemctl show -p ActiveState,SubState,NRestarts,ActiveEnterTimestampMonotonic -- "$1" | tr '=' ' '`

// withUnitState adds what systemd is doing to another member, as after a run that was killed in a
// restart or reboot. Where that cannot be read, etcd's answer stands.
func (s *server) withUnitState(ctx context.Context, host string, member memberState) memberState {
	peer, err := s.h.Peer(host)
	if err != nil {
		return member
	}
	ctx, cancel := context.WithTimeout(ctx, etcd.ProbeTimeout)
	defer cancel()
	result, err := peer.Read(ctx, runner.Command{Script: unitStateScript, Args: []string{s.unit.Name}})
	unit := batch.Answers{}
	switch unit.Read(result.Stdout); {
	case err != nil:
	case unit.One("ActiveState") == "deactivating" || unit.One("System") == "stopping": // a member votes until the last moment
		member.health, member.why, member.starting = etcd.Down, "is shutting down", true
	case member.health != etcd.Voting:
		member.starting = starting(unit)
	}
	return member
}

// starting reads unitStateScript's output. A unit that only starts a static pod is active well before its etcd.
func starting(unit batch.Answers) bool {
	const young = 3 * time.Minute
	switch unit.One("ActiveState") {
	case "activating":
		return unit.One("SubState") != "auto-restart" && unit.One("NRestarts") == "0"
	case "active":
		uptime, uptimeErr := time.ParseDuration(unit.One("Uptime") + "s")
		since, sinceErr := time.ParseDuration(unit.One("ActiveEnterTimestampMonotonic") + "us")
		return uptimeErr == nil && sinceErr == nil && uptime-since < young
	}
	return false
}
