package quorum

import (
	"context"
	"strings"
	"time"

	"example.com/runner/modules/cluster/internal/etcd"
	"example.com/runner/runner"
)

const unitStateScript = `read -r uptime _ </proc/uptime; echo "Uptime=$uptime System=$(systemctl is-system-running)"
systemctl show -p ActiveState,SubState,NRestarts,ActiveEnterTimestampMonotonic -- "$1"`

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
	switch {
	case err != nil:
	case leaving(result.Stdout):
		member.health, member.why, member.starting = etcd.Down, "is shutting down", true
	case member.health != etcd.Voting:
		member.starting = starting(result.Stdout)
	}
	return member
}

// leaving reads unitStateScript's output. A member votes until the last moment.
func leaving(printed string) bool {
	return assigned(printed, "ActiveState") == "deactivating" || assigned(printed, "System") == "stopping"
}

// starting reads unitStateScript's output. A unit that only starts a static pod is active well before its etcd.
func starting(printed string) bool {
	const young = 3 * time.Minute
	switch assigned(printed, "ActiveState") {
	case "activating":
		return assigned(printed, "SubState") != "auto-restart" && assigned(printed, "NRestarts") == "0"
	case "active":
		uptime, uptimeErr := time.ParseDuration(assigned(printed, "Uptime") + "s")
		since, sinceErr := time.ParseDuration(assigned(printed, "ActiveEnterTimestampMonotonic") + "us")
		return uptimeErr == nil && sinceErr == nil && uptime-since < young
	}
	return false
}

// assigned is the last value that words such as NAME=value give the name.
func assigned(text, name string) (value string) {
	for word := range strings.FieldsSeq(text) {
		if rest, found := strings.CutPrefix(word, name+"="); found {
			value = rest
		}
	}
	return value
}
