package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/dynamic"

	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/modules/internal/steps"
	"example.com/runner/runner"
)

const (
	serverPlan = "runner-servers"
	agentPlan  = "runner-agents"
)

// planNames has the servers' first: the agents' Jobs wait for that one to be complete.
var planNames = []string{serverPlan, agentPlan}

var planResource = schema.GroupVersionResource{Group: "upgrade.cattle.io", Version: "v1", Resource: "plans"}

// controllerPlan is what we use of system-upgrade-controller's kind Plan.
type controllerPlan struct {
	Spec   planSpec `json:"spec"`
	Status struct {
		LatestVersion string             `json:"latestVersion"`
		LatestHash    string             `json:"latestHash"`
		Applying      []string           `json:"applying"`
		Conditions    []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

type planSpec struct {
	Version            string               `json:"version"`
	Concurrency        int                  `json:"concurrency"`
	ServiceAccountName string               `json:"serviceAccountName"`
	NodeSelector       metav1.LabelSelector `json:"nodeSelector"`
	Tolerations        []corev1.Toleration  `json:"tolerations"`
	Prepare            *planStep            `json:"prepare,omitempty"`
	Drain              *planDrainStep       `json:"drain,omitempty"`
	Upgrade            planStep             `json:"upgrade"`
}

type planStep struct {
	Image string   `json:"image"`
	Args  []string `json:"args,omitempty"`
}

type planDrainStep struct {
	Timeout            intstr.IntOrString    `json:"timeout"`
	GracePeriod        *int                  `json:"gracePeriod,omitempty"`
	Force              bool                  `json:"force"`
	DeleteEmptydirData bool                  `json:"deleteEmptydirData"`
	IgnoreDaemonSets   bool                  `json:"ignoreDaemonSets"`
	PodSelector        *metav1.LabelSelector `json:"podSelector,omitempty"`
}

func (p *controllerPlan) isFor(target versions.Version) bool {
	return p != nil && p.Spec.Version == target.String()
}

// spared are the host names that the Plan leaves out.
func (p *controllerPlan) spared() []string {
	for _, rule := range p.Spec.NodeSelector.MatchExpressions {
		if rule.Key == corev1.LabelHostname && rule.Operator == metav1.LabelSelectorOpNotIn {
			return rule.Values
		}
	}
	return nil
}

func planOf(node *corev1.Node) string {
	if isControlPlane(node) {
		return serverPlan
	}
	return agentPlan
}

// planLabel holds the hash of the Plan that the controller last finished on the node.
func planLabel(node *corev1.Node) string { return "plan.upgrade.cattle.io/" + planOf(node) }

func isExempt(node *corev1.Node) bool { return node.Labels[planLabel(node)] == "disabled" }

func (o controllerUpgrade) wantedPlan(name string, now observed) *controllerPlan {
	var members int
	var spared []string
	for _, node := range now.nodes {
		if planOf(node) != name {
			continue
		}
		members++
		// The controller drains whatever it selects. A node that it has upgraded stays selected, so that its Job is seen to the end.
		host, before := node.Labels[corev1.LabelHostname], now.plans[name]
		if host != "" && kubeapi.KubeletVersion(node) == o.target && (!before.isFor(o.target) || slices.Contains(before.spared(), host)) {
			spared = append(spared, host)
		}
	}
	image := cmp.Or(o.Image, o.Distribution.Traits().UpgradeImage)
	spec := planSpec{Version: o.target.String(), Concurrency: 1, ServiceAccountName: o.ServiceAccount, Upgrade: planStep{Image: image},
		Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}}}
	rules := []metav1.LabelSelectorRequirement{{Key: kubeapi.ControlPlaneLabel, Operator: metav1.LabelSelectorOpExists}}
	if name == agentPlan {
		rules[0].Operator, spec.Concurrency = metav1.LabelSelectorOpDoesNotExist, o.Concurrency
		spec.Prepare = &planStep{Image: image, Args: []string{"prepare", serverPlan}}
	}
	if len(spared) > 0 {
		rules = append(rules, metav1.LabelSelectorRequirement{Key: corev1.LabelHostname, Operator: metav1.LabelSelectorOpNotIn, Values: spared})
	}
	spec.NodeSelector.MatchExpressions = rules
	if o.Drain && (name == agentPlan || members > 1) {
		spec.Drain = o.drainStep()
	}
	return &controllerPlan{Spec: spec}
}

func (o controllerUpgrade) drainStep() *planDrainStep {
	step := &planDrainStep{Timeout: intstr.FromString(o.DrainTimeout.String()), Force: o.Force, DeleteEmptydirData: o.DeleteEmptyDirData, IgnoreDaemonSets: true}
	if o.GracePeriod >= 0 {
		step.GracePeriod = &o.GracePeriod
	}
	if o.PodSelector != "" {
		step.PodSelector, _ = metav1.ParseToLabelSelector(o.PodSelector) // Validate has judged it
	}
	return step
}

func (o controllerUpgrade) resource() dynamic.ResourceInterface {
	return o.client.Dynamic.Resource(planResource).Namespace(o.Namespace)
}

// readPlan is nil for a Plan that is not there.
func (o controllerUpgrade) readPlan(ctx context.Context, name string) (*controllerPlan, error) {
	object, err := kubeapi.Found(o.resource().Get(ctx, name, metav1.GetOptions{}))
	if object == nil {
		return nil, explainOutage(err, "read Plan %s", name)
	}
	plan := &controllerPlan{}
	return plan, kubeapi.Explain(runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, plan), "read Plan %s", name)
}

// writePlans has the API server judge the Plans before anything is written.
func (o controllerUpgrade) writePlans(ctx context.Context, now observed) ([]runner.Change, error) {
	var plans []manifests.Fields
	for _, name := range planNames {
		plans = append(plans, manifests.New(planResource.GroupVersion().String(), manifests.Ref{Kind: "Plan", Name: name}, manifests.Fields{"spec": o.wantedPlan(name, now).Spec}))
	}
	planned, err := (&manifests.Planner{Client: o.client, Namespace: o.Namespace}).PlanFields(ctx, plans...)
	if planned.Deferred != nil {
		return nil, runner.Hint(errors.New("write the Plans: the cluster does not know that kind"), "install system-upgrade-controller's CRD")
	}
	for i, change := range planned.Changes {
		planned.Changes[i].Summary = fmt.Sprintf("write Plan %s for %s", path.Base(change.Path), o.target)
		// The first Plan may already have taken a lone server down.
		planned.Changes[i].Apply = func(ctx context.Context, h runner.Writer) error {
			return runner.Until(ctx, patchPatience, "the Kubernetes API", func(ctx context.Context) error {
				return retryOutage(steps.Apply(ctx, h, change), "write the Plans")
			})
		}
	}
	return planned.Changes, err
}

func (o controllerUpgrade) removePlans(ctx context.Context, _ runner.Writer) error {
	for _, name := range slices.Backward(planNames) {
		if err := kubeapi.Deleted(o.resource().Delete(ctx, name, metav1.DeleteOptions{})); err != nil {
			return kubeapi.Explain(err, "delete Plan %s", name)
		}
	}
	return nil
}
