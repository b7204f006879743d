package cni

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/runner"
)

// restartOwed marks an operator whose CRDs have changed under it; it looks for them only at its start.
const restartOwed = "runner/restart-owed"

// operatorNodes counts the nodes that can take a replica. The chart tolerates Kubernetes' and
// Cilium's own taints, and none of the user's, such as a GPU node's.
func operatorNodes(nodes map[string]*corev1.Node) int {
	repels := func(taint corev1.Taint) bool {
		domain, _, _ := strings.Cut(taint.Key, "/")
		return taint.Effect != corev1.TaintEffectPreferNoSchedule && !strings.HasSuffix(domain, ".kubernetes.io") && !strings.HasSuffix(domain, ".cilium.io")
	}
	count := 0
	for _, node := range nodes {
		if !slices.ContainsFunc(node.Spec.Taints, repels) {
			count++
		}
	}
	return count
}

// owingRestart sets the mark before a change, so that a run which dies after it loses no restart.
func owingRestart(client *kubeapi.Client, apply func(context.Context, runner.Writer) error) func(context.Context, runner.Writer) error {
	return func(ctx context.Context, h runner.Writer) error {
		if err := patchOperator(ctx, client, `{"metadata": {"annotations": {%q: "Gateway API"}}}`, restartOwed); err != nil {
			return kubeapi.Explain(err, "mark %s for a restart", operatorName)
		}
		return apply(ctx, h)
	}
}

func restartOperator(client *kubeapi.Client) runner.Change {
	return runner.Change{Summary: "restart " + operatorName + ", as the Gateway API's CRDs changed", Apply: func(ctx context.Context, _ runner.Writer) error {
		const patch = `{"metadata": {"annotations": {%q: null}}, "spec": {"template": {"metadata": {"annotations": {"kubectl.kubernetes.io/restartedAt": %q}}}}}`
		return kubeapi.Explain(patchOperator(ctx, client, patch, restartOwed, time.Now().Format(time.RFC3339Nano)), "restart %s", operatorName)
	}}
}

func patchOperator(ctx context.Context, client *kubeapi.Client, format string, args ...any) error {
	options := metav1.PatchOptions{FieldManager: kubeapi.FieldManager}
	_, err := client.AppsV1().Deployments(ciliumNamespace).Patch(ctx, operatorName, types.MergePatchType, fmt.Appendf(nil, format, args...), options)
	return err
}
