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

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/modules/internal/lists"
	"example.com/runner/modules/internal/steps"
	"example.com/runner/runner"
)

type controllerArgs struct {
	kubeapi.Args
	Distribution cluster.DistributionName `var:"distribution" required:"true"`
	Version      string                   `var:"version" required:"true" doc:"The exact release to upgrade to."`
	Concurrency  int                      `yaml:"concurrency" derive:"agent_serial" default:"1" doc:"How many agents are upgraded at once. Servers always go one at a time. Default: the variable serial of the first agent."`
	cluster.ControllerSpec

	Drain        bool          `yaml:"drain" derive:"drains" doc:"Drain each node first, except a lone control plane. Default: true, unless drain_when is never."`
	DrainTimeout time.Duration `var:"drain_timeout"`
	cluster.EvictionSpec
	ciliumArgs
}

func (a controllerArgs) Validate() error {
	target, err := versions.ParseRequest(a.Distribution, a.Version)
	switch {
	case a.Distribution.Traits().UpgradeImage == "":
		return runner.Hint(fmt.Errorf("system-upgrade-controller has no image for %s", a.Distribution), "leave upgrade_strategy out")
	case err != nil:
		return err
	case target.IsZero():
		return runner.Hint(fmt.Errorf("version %q is a channel, which may skip a minor version at any time", a.Version), "name an exact release")
	case a.Concurrency < 1:
		return errors.New("concurrency must be at least 1")
	}
	if _, err := metav1.ParseToLabelSelector(a.PodSelector); err != nil {
		return runner.Hint(fmt.Errorf("pod_selector: %w", err), "a Plan takes only =, in, notin, KEY and !KEY")
	}
	return nil
}

type controllerValues struct {
	// Behind are the nodes that did not run the version when the task began.
	Behind []string `yaml:"behind"`
	// Unfinished means that the controller goes on after the task.
	Unfinished bool `yaml:"unfinished"`
}

// controllerUpgrade is an upgrade that the controller carries out.
type controllerUpgrade struct {
	controllerArgs
	client *kubeapi.Client
	target versions.Version
}

// observed is the cluster at one moment.
type observed struct {
	nodes []*corev1.Node
	// plans are by name, and lack those that are not there.
	plans map[string]*controllerPlan
}

func planController(ctx context.Context, h runner.Reader, a controllerArgs, client *kubeapi.Client) (plan runner.Plan, err error) {
	o := controllerUpgrade{controllerArgs: a, client: client}
	o.target, _ = versions.ParseRequest(a.Distribution, a.Version) // Validate has checked it
	now, err := o.observe(ctx)
	if err != nil {
		return kubeapi.Defer(err)
	}
	behind, longest, err := findBehind(now.nodes, o.target)
	if err == nil {
		err = o.checkRoute(ctx, h, o.client, longest)
	}
	if err == nil {
		err = errors.Join(checkSkew(now.nodes, o.target), checkUndivided(now.nodes))
	}
	if err != nil {
		return plan, err
	}
	values := &controllerValues{Behind: lists.Map(behind, (*corev1.Node).GetName)}
	plan.Values = values
	if len(behind) > 0 {
		if err := cluster.RequireSafeguards(h, "upgrade the cluster", true); err != nil {
			return plan, err
		}
		if plan.Changes, err = o.planWrites(ctx, h, now, behind); err != nil {
			return plan, err
		}
	} else if len(now.plans) == 0 {
		return plan, nil
	}
	if len(behind) > 0 || now.inHand(o.target) {
		if values.Unfinished = a.Wait <= 0; values.Unfinished {
			return plan, nil
		}
		plan.Add(steps.Passive("follow the upgrade", o.follow))
	}
	// A Plan that stayed would drain every node that joins later, and hold it to this version.
	plan.Add(runner.Change{Summary: "remove the finished Plans", Apply: o.removePlans})
	return plan, nil
}

func (o controllerUpgrade) observe(ctx context.Context) (observed, error) {
	now := observed{plans: map[string]*controllerPlan{}}
	for _, name := range planNames {
		plan, err := o.readPlan(ctx, name)
		if err != nil {
			return now, err
		} else if plan != nil {
			now.plans[name] = plan
		}
	}
	byName, err := o.client.Nodes(ctx)
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		now.nodes = append(now.nodes, byName[name])
	}
	return now, asOutage(err)
}

func (o controllerUpgrade) planWrites(ctx context.Context, h runner.Reader, now observed, behind []*corev1.Node) ([]runner.Change, error) {
	if err := o.checkInstalled(ctx); err != nil {
		return nil, err
	}
	for _, node := range behind {
		if o.Drain && node.Spec.Unschedulable && !now.plans[planOf(node)].isFor(o.target) {
			h.Warn("node %s is cordoned, and the controller will uncordon it; the label %s=disabled leaves it out", node.Name, planLabel(node))
		}
	}
	return o.writePlans(ctx, now)
}

func (o controllerUpgrade) checkInstalled(ctx context.Context) error {
	controllers, err := o.client.AppsV1().Deployments(o.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return kubeapi.Explain(err, "look for system-upgrade-controller")
	}
	for _, deployment := range controllers.Items {
		if deployment.Spec.Template.Labels["upgrade.cattle.io/controller"] != "" {
			return nil
		}
	}
	return runner.Hint(fmt.Errorf("the namespace %s has no system-upgrade-controller", o.Namespace),
		"add it to addons and run site.yaml --tags addons with the old version, or give the namespace that it runs in")
}
