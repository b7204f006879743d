package rollout

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"example.com/runner/modules/internal/kubeapi"
	"example.com/runner/runner"
)

const (
	serverPlan = "runner-servers"
	agentPlan  = "runner-agents"
)

type object = map[string]any

func (o handover) resource() dynamic.ResourceInterface {
	return o.client.Dynamic.Resource(schema.GroupVersionResource{Group: "upgrade.cattle.io", Version: "v1", Resource: "plans"}).Namespace(o.Namespace)
}

// isExempt reports whether the node has the controller's label for being left alone.
func isExempt(node *corev1.Node) bool {
	name := agentPlan
	if isControlPlane(node) {
		name = serverPlan
	}
	return node.Labels["plan.upgrade.cattle.io/"+name] == "disabled"
}

// plans has the servers' first: the agents' Jobs wait for that one to be complete.
func (o handover) plans(nodes []*corev1.Node) []*kubeapi.Object {
	image := cmp.Or(o.Image, "rancher/"+string(o.Distribution)+"-upgrade")
	spec := func(concurrency int, operator string) object {
		return object{"version": o.target.String(), "concurrency": int64(concurrency), "serviceAccountName": o.ServiceAccount,
			"nodeSelector": object{"matchExpressions": []any{object{"key": controlPlaneLabel, "operator": operator}}},
			"tolerations":  []any{object{"operator": "Exists"}},
			"upgrade":      object{"image": image},
			"drain": object{"timeout": o.DrainTimeout.String(), "force": o.Force, "deleteEmptydirData": o.DeleteEmptyDirData,
				"ignoreDaemonSets": true}}
	}
	servers, agents := spec(1, "Exists"), spec(o.Concurrency, "DoesNotExist")
	agents["prepare"] = object{"image": image, "args": []any{"prepare", serverPlan}}
	controlPlanes := 0
	for _, node := range nodes {
		if isControlPlane(node) {
			controlPlanes++
		}
	}
	if controlPlanes == 1 {
		delete(servers, "drain")
	}
	plan := func(name string, spec object) *kubeapi.Object {
		return &kubeapi.Object{Object: object{"apiVersion": "upgrade.cattle.io/v1", "kind": "Plan",
			"metadata": object{"name": name, "namespace": o.Namespace}, "spec": spec}}
	}
	return []*kubeapi.Object{plan(serverPlan, servers), plan(agentPlan, agents)}
}

// write has the API server judge the Plan and say what it would become.
func (o handover) write(ctx context.Context, wanted *kubeapi.Object) ([]runner.Change, error) {
	name := wanted.GetName()
	apply := func(ctx context.Context, dryRun ...string) (*kubeapi.Object, error) {
		applied, err := o.resource().Apply(ctx, name, wanted, metav1.ApplyOptions{FieldManager: kubeapi.FieldManager, Force: true, DryRun: dryRun})
		if apierrors.IsNotFound(err) {
			return nil, runner.Hint(fmt.Errorf("write Plan %s: the cluster does not know that kind", name), "install system-upgrade-controller's CRD")
		}
		return applied, kubeapi.Explain(err, "write Plan %s", name)
	}
	before, err := kubeapi.Found(o.resource().Get(ctx, name, metav1.GetOptions{}))
	if err != nil {
		return nil, kubeapi.Explain(err, "read Plan %s", name)
	}
	after, err := apply(ctx, metav1.DryRunAll)
	if err != nil {
		return nil, err
	}
	change := runner.Change{Summary: fmt.Sprintf("write Plan %s for %s", name, o.target), Path: "Plan " + o.Namespace + "/" + name,
		Apply: func(ctx context.Context, _ runner.Writer) error {
			// The first Plan may already have taken a lone server down.
			return runner.Until(ctx, patchPatience, "the Kubernetes API", func(ctx context.Context) error {
				_, err := apply(ctx)
				if passing(err) {
					return err
				}
				return runner.Permanent(err)
			})
		}}
	if change.Before, err = specText(before); err != nil {
		return nil, err
	}
	if change.After, err = specText(after); err != nil || change.Before == change.After {
		return nil, err
	}
	return []runner.Change{change}, nil
}

func specText(plan *kubeapi.Object) (string, error) {
	if plan == nil {
		return "", nil
	}
	text, err := yaml.Marshal(plan.Object["spec"])
	return string(text), err
}

type planStatus struct {
	LatestVersion string   `json:"latestVersion"`
	Applying      []string `json:"applying"`
	Conditions    []struct {
		Type    string `json:"type"`
		Status  string `json:"status"`
		Reason  string `json:"reason"`
		Message string `json:"message"`
	} `json:"conditions"`
}

// status is empty for a Plan that has no node in hand.
func (o handover) status(ctx context.Context, name string) (string, error) {
	plan, err := o.resource().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return "", outlast(err, "read Plan %s", name)
	}
	var status planStatus
	fields, _ := plan.Object["status"].(object)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &status); err != nil {
		return "", runner.Permanent(fmt.Errorf("read Plan %s: %w", name, err))
	}
	// The controller writes the version as an image's tag. Until it has, the conditions may be an earlier upgrade's.
	current := strings.ReplaceAll(status.LatestVersion, "+", "-") == strings.ReplaceAll(o.target.String(), "+", "-")
	for _, condition := range status.Conditions {
		switch {
		case condition.Status != "False":
		case condition.Type == "Validated":
			return "is not valid: " + condition.Message, nil
		case current && condition.Reason == "JobFailed":
			return "", runner.Permanent(fmt.Errorf("a Job of Plan %s failed: %s", name, condition.Message))
		}
	}
	if !current {
		return "has not been taken up", nil
	} else if len(status.Applying) > 0 {
		return "is upgrading " + strings.Join(status.Applying, ", "), nil
	}
	return "", nil
}
