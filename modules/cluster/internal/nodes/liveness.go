package nodes

import (
	"context"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/internal/units"
	"example.com/runner/runner"
)

// liveness tells a kubelet that runs from one that has gone, whose Node stays Ready for most of a minute.
// A new heartbeat is proof. What the host says spares the ten seconds of waiting for one.
type liveness struct {
	// host is nil if no login is known to reach the node's machine.
	host *runner.Reader
	// bootID is empty if the host did not answer, and started zero unless its Kubernetes service is active.
	bootID  string
	started time.Time
	// firstBeat is the heartbeat that the wait found at its start.
	firstBeat time.Time
	proven    bool
}

const livenessScript = `read -r boot </proc/sys/kernel/random/boot_id && echo "$boot" || exit
TZ=UTC LC_ALL=C systemctl show -p ActiveState,ExecMainStartTimestamp "$@" 2>/dev/null; exit 0`

func (l *liveness) readHost(ctx context.Context) {
	// Without an answer, only a heartbeat counts.
	result, _ := l.host.Read(ctx, runner.Command{Script: livenessScript, Args: cluster.Services()})
	l.bootID, _, _ = strings.Cut(result.Stdout, "\n")
	l.started = time.Time{}
	for _, unit := range units.ParseAll(result.Stdout) {
		if at, err := time.Parse("Mon 2006-01-02 15:04:05 MST", unit.Properties["ExecMainStartTimestamp"]); err == nil && unit.ActiveState == "active" {
			l.started = at
		}
	}
}

// lack is empty once the node's status is known to be its present kubelet's. beat is zero if that is not to be judged.
func (l *liveness) lack(node *corev1.Node, beat time.Time) string {
	if reported := node.Status.NodeInfo.BootID; l.bootID != "" && reported != "" && reported != l.bootID {
		return "has not reported since the reboot"
	}
	if l.firstBeat.IsZero() {
		l.firstBeat = beat
	}
	// The kubelet dates its heartbeats by the host's clock.
	l.proven = l.proven || beat.IsZero() || !beat.Equal(l.firstBeat) || !l.started.IsZero() && beat.After(l.started)
	if !l.proven {
		return "has sent no new heartbeat, so its kubelet may be down"
	}
	return ""
}

// newLiveness has an entry for each name.
func (a waitArgs) newLiveness(ctx context.Context, names []string, hosts []runner.Reader) map[string]*liveness {
	all := map[string]*liveness{}
	for i, name := range names {
		all[name] = &liveness{}
		if own, err := cluster.NodeNameOf(hosts[i]); a.Kubeconfig != "" || err != nil || own != name {
			continue
		}
		if _, port, err := hosts[i].Endpoint(ctx); err == nil && port != 0 {
			all[name].host = &hosts[i]
		}
	}
	return all
}
