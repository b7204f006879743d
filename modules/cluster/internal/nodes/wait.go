package nodes

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/modules/internal/parallel"
	"example.com/runner/runner"
)

type waitArgs struct {
	nodeArgs
	State   string        `yaml:"state" default:"ready" choices:"ready,registered" doc:"Whether a node must be Ready, which needs a CNI, or only exist."`
	Version string        `yaml:"version" doc:"The exact version that the kubelet must report."`
	BootID  string        `yaml:"boot_id" doc:"The boot id that the kubelet must report. The host's present one is required anyway, unless kubeconfig is given."`
	Timeout time.Duration `yaml:"timeout" var:"node_ready_timeout"`
}

func (a waitArgs) Validate() error { return versions.Check("the kubelet", a.Version) }

func planWait(ctx context.Context, h runner.Reader, a waitArgs) (runner.Plan, error) {
	names, hosts, err := a.targets(h)
	if err != nil {
		return runner.Plan{}, err
	}
	what := "the nodes to be " + a.State
	if len(names) == 1 {
		what = fmt.Sprintf("node %s to be %s", names[0], a.State)
	}
	live := a.newLiveness(ctx, names, hosts)
	return a.PlanWait(ctx, h, a.Timeout, what, names, func(ctx context.Context, client *kubeapi.Client, nodes map[string]*corev1.Node) error {
		return a.probe(ctx, client, nodes, names, live)
	})
}

func (a waitArgs) probe(ctx context.Context, client *kubeapi.Client, nodes map[string]*corev1.Node, names []string, live map[string]*liveness) (err error) {
	var beats map[string]time.Time
	if a.State == "ready" {
		if beats, err = client.Heartbeats(ctx, names...); err != nil {
			return err
		}
	}
	parallel.Each(slices.Collect(maps.Keys(live)), runner.DefaultForks, func(_ int, name string) {
		if l := live[name]; l.host != nil && !l.proven && a.lack(nodes[name]) == "" {
			l.readHost(ctx)
		}
	})
	var behind []string
	for _, name := range names {
		lack := a.lack(nodes[name])
		if lack == "" {
			lack = live[name].lack(nodes[name], beats[name])
		}
		if lack != "" {
			behind = append(behind, name+" "+lack)
		}
	}
	return kubeapi.Lacking(behind)
}

// lack is empty for a node that is as wanted.
func (a waitArgs) lack(node *corev1.Node) string {
	if node == nil {
		return "is not registered"
	}
	if running := node.Status.NodeInfo.KubeletVersion; a.Version != "" && strings.TrimPrefix(running, "v") != strings.TrimPrefix(a.Version, "v") {
		return fmt.Sprintf("runs %s, not %s", running, a.Version)
	}
	if a.BootID != "" && node.Status.NodeInfo.BootID != a.BootID {
		return "has not reported since the reboot"
	}
	if a.State == "registered" || kubeapi.NodeReady(node) {
		return ""
	}
	if ready := kubeapi.ReadyCondition(node); ready.Status != "" {
		return "is not Ready: " + ready.Message
	}
	return "has not reported its state"
}
