package nodes

import (
	"context"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/kubeapi"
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
	command := runner.Command{Script: livenessScript}
	for _, d := range cluster.Distributions() {
		command.Args = append(command.Args, d.Unit(cluster.Server), d.Unit(cluster.Agent))
	}
	// Without an answer, only a heartbeat counts.
	result, _ := l.host.Read(ctx, command)
	l.bootID, l.started = parseLiveness(result.Stdout)
}

func parseLiveness(printed string) (bootID string, started time.Time) {
	bootID, units, _ := strings.Cut(printed, "\n")
	for unit := range strings.SplitSeq(units, "\n\n") {
		_, rest, _ := strings.Cut(unit, "ExecMainStartTimestamp=")
		stamp, _, _ := strings.Cut(rest, "\n")
		if at, err := time.Parse("Mon 2006-01-02 15:04:05 MST", stamp); err == nil && strings.Contains(unit+"\n", "ActiveState=active\n") {
			started = at
		}
	}
	return bootID, started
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

// newLiveness has an entry for each target.
func (a waitArgs) newLiveness(ctx context.Context, targets []target) map[string]*liveness {
	all := map[string]*liveness{}
	for _, t := range targets {
		all[t.node] = &liveness{}
		own, err := nodeArgs{}.targets(t.host)
		if a.Kubeconfig != "" || err != nil || own[0].node != t.node {
			continue
		}
		if _, port, err := t.host.Endpoint(ctx); err == nil && port != 0 {
			all[t.node].host = &t.host
		}
	}
	return all
}

func readHosts(ctx context.Context, all map[string]*liveness) {
	var group errgroup.Group
	group.SetLimit(runner.DefaultForks)
	for _, l := range all {
		if l.host != nil && !l.proven {
			group.Go(func() error { l.readHost(ctx); return nil })
		}
	}
	_ = group.Wait() // none fails
}

func readHeartbeats(ctx context.Context, client *kubeapi.Client, names []string) (map[string]time.Time, error) {
	var options metav1.ListOptions
	if len(names) == 1 {
		options.FieldSelector = fields.OneTermEqualSelector("metadata.name", names[0]).String()
	}
	leases, err := client.CoordinationV1().Leases(corev1.NamespaceNodeLease).List(ctx, options)
	if err != nil {
		return nil, kubeapi.Explain(err, "list the nodes' leases")
	}
	beats := map[string]time.Time{}
	for _, lease := range leases.Items {
		if lease.Spec.RenewTime != nil {
			beats[lease.Name] = lease.Spec.RenewTime.Time
		}
	}
	return beats, nil
}
