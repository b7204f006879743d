package nodes

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/runner"
)

type waitArgs struct {
	nodeArgs
	State   string        `yaml:"state" default:"ready" choices:"ready,registered" doc:"Whether a node must be Ready, which needs a CNI, or only exist."`
	Version string        `yaml:"version" doc:"The exact version that the kubelet must report."`
	BootID  string        `yaml:"boot_id" doc:"The boot id that the kubelet must report. The host's present one is required anyway, unless kubeconfig is given."`
	Timeout time.Duration `yaml:"timeout" default:"300" doc:"How long to wait, in seconds."`
}

func (a waitArgs) Validate() error {
	if a.Version == "" {
		return nil
	}
	_, err := versions.Parse(a.Version)
	return err
}

func planWait(ctx context.Context, h runner.Reader, a waitArgs) (runner.Plan, error) {
	targets, err := a.targets(h)
	if err != nil {
		return runner.Plan{}, err
	}
	// An API that is still starting is part of what is waited for.
	if _, err := a.Connect(ctx, h); err != nil && !errors.Is(err, kubeapi.ErrDown) {
		return kubeapi.Defer(err)
	}
	names, what := nodeNames(targets), "the nodes to be "+a.State
	if len(names) == 1 {
		what = fmt.Sprintf("node %s to be %s", names[0], a.State)
	}
	return runner.Plan{Changes: []runner.Change{{Summary: "wait for " + what, Passive: true,
		Apply: func(ctx context.Context, _ runner.Writer) error {
			live := a.newLiveness(ctx, targets)
			if err := runner.Until(ctx, a.Timeout, what, func(ctx context.Context) error { return a.probe(ctx, h, names, live) }); err != nil {
				return err
			}
			return runner.ErrUnchanged
		}}}}, nil
}

func (a waitArgs) probe(ctx context.Context, h runner.Reader, names []string, live map[string]*liveness) error {
	client, err := a.Connect(ctx, h)
	if err != nil {
		return err
	}
	var beats map[string]time.Time
	nodes, err := client.Nodes(ctx, names...)
	if err = kubeapi.Explain(err, "list the nodes"); err == nil && a.State == "ready" {
		beats, err = readHeartbeats(ctx, client, names)
	}
	// This wait follows restarts, so it outlasts a lost connection, though not a refusal.
	if kubeapi.Refused(err) {
		return runner.Permanent(err)
	} else if err != nil {
		return err
	}
	lacks, unproven := map[string]string{}, map[string]*liveness{}
	for _, name := range names {
		if lacks[name] = a.lack(nodes[name]); lacks[name] == "" {
			unproven[name] = live[name]
		}
	}
	readHosts(ctx, unproven)
	var behind []string
	for _, name := range names {
		if lacks[name] == "" {
			lacks[name] = live[name].lack(nodes[name], beats[name])
		}
		if lacks[name] != "" {
			behind = append(behind, name+" "+lacks[name])
		}
	}
	const shown = 10
	if len(behind) > shown {
		behind = append(behind[:shown], fmt.Sprintf("and %d more", len(behind)-shown))
	}
	if len(behind) > 0 {
		return errors.New(strings.Join(behind, "; "))
	}
	return nil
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
	if a.State == "registered" {
		return ""
	}
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionTrue {
			return ""
		} else if condition.Type == corev1.NodeReady {
			return "is not Ready: " + condition.Message
		}
	}
	return "has not reported its state"
}
