package rollout

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/kubectl/pkg/util/podutils"
)

// obstacles says which of the pods the API server would not let go now, without asking it to.
func (d drainer) obstacles(ctx context.Context, pods []corev1.Pod) ([]string, error) {
	if len(pods) == 0 {
		return nil, nil
	}
	budgets, err := d.client.PolicyV1().PodDisruptionBudgets(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, explainOutage(err, "list the disruption budgets")
	}
	var obstacles []string
	for _, pod := range pods {
		if text := obstacle(pod, budgets.Items); text != "" {
			obstacles = append(obstacles, text)
		}
	}
	return obstacles, nil
}

// obstacle follows the rules of the Eviction API. It is empty for a pod that may go.
func obstacle(pod corev1.Pod, budgets []policyv1.PodDisruptionBudget) string {
	if pod.DeletionTimestamp != nil || slices.Contains([]corev1.PodPhase{corev1.PodPending, corev1.PodSucceeded, corev1.PodFailed}, pod.Status.Phase) {
		return ""
	}
	var names []string
	var budget policyv1.PodDisruptionBudget
	for _, candidate := range budgets {
		selector, err := metav1.LabelSelectorAsSelector(candidate.Spec.Selector)
		if err == nil && candidate.Namespace == pod.Namespace && selector.Matches(labels.Set(pod.Labels)) {
			budget, names = candidate, append(names, candidate.Name)
		}
	}
	switch status := budget.Status; {
	case len(names) > 1:
		return fmt.Sprintf("pod %s has several budgets (%s), and Kubernetes evicts no such pod", podName(pod), strings.Join(names, ", "))
	case len(names) == 0, status.DisruptionsAllowed > 0, !podutils.IsPodReady(&pod) && letsUnreadyPodsGo(budget):
		return ""
	default:
		return fmt.Sprintf("pod %s is held by the budget %s, which needs %d healthy pods and has %d", podName(pod), budget.Name, status.DesiredHealthy, status.CurrentHealthy)
	}
}

func letsUnreadyPodsGo(budget policyv1.PodDisruptionBudget) bool {
	policy, status := budget.Spec.UnhealthyPodEvictionPolicy, budget.Status
	return policy != nil && *policy == policyv1.AlwaysAllow || status.DesiredHealthy > 0 && status.CurrentHealthy >= status.DesiredHealthy
}
