package rollout

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/runner/modules/internal/cluster"
	"example.com/runner/modules/internal/kubeapi"
	"example.com/runner/modules/internal/versions"
	"example.com/runner/runner"
)

type controllerArgs struct {
	kubeapi.Args
	Distribution   cluster.Distribution `yaml:"distribution" required:"true" choices:"k3s,rke2" doc:"What the cluster runs. The controller has no image for kubeadm."`
	Version        string               `yaml:"version" required:"true" doc:"The exact release to upgrade to."`
	Concurrency    int                  `yaml:"concurrency" default:"1" doc:"How many agents are upgraded at once. Servers always go one at a time."`
	Namespace      string               `yaml:"namespace" default:"system-upgrade" doc:"The controller's namespace."`
	ServiceAccount string               `yaml:"service_account" default:"system-upgrade" doc:"The account that the Jobs run as."`
	Image          string               `yaml:"image" doc:"The upgrade image, without a tag. Default: rancher/k3s-upgrade or rancher/rke2-upgrade."`

	DrainTimeout       time.Duration `yaml:"drain_timeout" default:"10m" doc:"How long a node's pods get to leave."`
	Force              bool          `yaml:"force" doc:"Also evict pods that no controller would replace."`
	DeleteEmptyDirData bool          `yaml:"delete_emptydir_data" doc:"Also evict pods with emptyDir volumes, whose data is lost."`
	Wait               time.Duration `yaml:"wait" default:"2h" doc:"How long to follow the upgrade. With 0, only write the Plans."`
	ciliumArgs
}

func (a controllerArgs) Validate() error {
	target, err := versions.ParseRequest(a.Distribution, a.Version)
	switch {
	case err != nil:
		return err
	case target.IsZero():
		return runner.Hint(fmt.Errorf("version %q is a channel, which may skip a minor version at any time", a.Version), "name an exact release")
	case a.Concurrency < 1:
		return errors.New("concurrency must be at least 1")
	}
	return nil
}

// handover is an upgrade that the controller carries out.
type handover struct {
	controllerArgs
	client *kubeapi.Client
	target versions.Version
}

func planController(ctx context.Context, h runner.Reader, a controllerArgs) (runner.Plan, error) {
	client, err := a.Connect(ctx, h)
	if err != nil {
		return kubeapi.Defer(err)
	}
	o := handover{controllerArgs: a, client: client}
	if o.target, err = versions.ParseRequest(a.Distribution, a.Version); err != nil {
		return runner.Plan{}, err
	}
	nodes, err := o.nodes(ctx)
	if err != nil {
		return runner.Plan{}, kubeapi.Explain(err, "list the nodes")
	}
	behind, err := o.checkSkew(ctx, h, nodes)
	if err != nil {
		return runner.Plan{}, err
	}
	plan := runner.Plan{Values: map[string]any{"behind": behind}}
	// The controller would drain every node for a new Plan, whatever it runs.
	if len(behind) == 0 {
		return plan, nil
	}
	if err := o.checkInstalled(ctx); err != nil {
		return runner.Plan{}, err
	}
	for _, wanted := range o.plans(nodes) {
		changes, err := o.write(ctx, wanted)
		if err != nil {
			return runner.Plan{}, err
		}
		plan.Add(changes...)
	}
	if a.Wait > 0 {
		plan.Add(runner.Change{Summary: "follow the upgrade", Passive: true, Apply: o.follow})
	}
	return plan, nil
}

func (o handover) nodes(ctx context.Context) ([]*corev1.Node, error) {
	byName, err := o.client.Nodes(ctx)
	var nodes []*corev1.Node
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		nodes = append(nodes, byName[name])
	}
	return nodes, err
}

// checkSkew makes the checks that neither the controller nor its images make, and names the nodes to upgrade.
func (o handover) checkSkew(ctx context.Context, h runner.Reader, nodes []*corev1.Node) (behind []string, err error) {
	longest := move{o.target, o.target}
	var servers []versions.Version
	for _, node := range nodes {
		running, err := versions.Find(node.Status.NodeInfo.KubeletVersion)
		if err != nil || running.Flavor != o.target.Flavor {
			return nil, fmt.Errorf("node %s runs %q, which is no release of %s", node.Name, node.Status.NodeInfo.KubeletVersion, o.Distribution)
		}
		ends := running
		if !isExempt(node) && running != o.target {
			if running.Compare(o.target) > 0 {
				return nil, fmt.Errorf("node %s: %w", node.Name, versions.CheckStep(running, o.target))
			}
			if behind, ends = append(behind, node.Name), o.target; running.Compare(longest.from) < 0 {
				longest.from = running
			}
		}
		if isControlPlane(node) {
			servers = append(servers, ends)
		}
	}
	if err := o.checkRoute(ctx, h, o.client, longest); err != nil {
		return nil, err
	}
	for _, node := range nodes {
		role, ends := cluster.Agent, o.target
		if isControlPlane(node) {
			role = cluster.Server
		}
		if isExempt(node) {
			ends, _ = versions.Find(node.Status.NodeInfo.KubeletVersion) // read above
		}
		if err := versions.CheckSkew(role, ends, servers); err != nil {
			return nil, fmt.Errorf("node %s: %w", node.Name, err)
		}
	}
	return behind, nil
}

func (o handover) checkInstalled(ctx context.Context) error {
	controllers, err := o.client.AppsV1().Deployments(o.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return kubeapi.Explain(err, "look for system-upgrade-controller")
	}
	for _, deployment := range controllers.Items {
		if deployment.Spec.Template.Labels["upgrade.cattle.io/controller"] != "" {
			return nil
		}
	}
	return runner.Hint(fmt.Errorf("the namespace %s has no system-upgrade-controller", o.Namespace), "install it, or give the namespace that it runs in")
}

func (o handover) follow(ctx context.Context, _ runner.Writer) error {
	err := runner.Until(ctx, o.Wait, "the controller to upgrade the nodes to "+o.target.String(), func(ctx context.Context) error {
		var lacks []string
		for _, name := range []string{serverPlan, agentPlan} {
			state, err := o.status(ctx, name)
			if err != nil {
				return err
			} else if state != "" {
				lacks = append(lacks, "Plan "+name+" "+state)
			}
		}
		nodes, err := o.nodes(ctx)
		if err != nil {
			return outlast(err, "list the nodes")
		}
		for _, node := range nodes {
			switch running := node.Status.NodeInfo.KubeletVersion; {
			case isExempt(node):
			case running != o.target.String():
				lacks = append(lacks, node.Name+" runs "+running)
			case !isReady(node.Status.Conditions):
				lacks = append(lacks, node.Name+" is not Ready")
			}
		}
		return asError(lacks)
	})
	if err != nil {
		return runner.Hint(err, "look at the Jobs in the namespace %s; the controller goes on until the Plans are deleted", o.Namespace)
	}
	return runner.ErrUnchanged
}
