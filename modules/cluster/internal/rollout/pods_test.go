package rollout

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The API server is emptied of this namespace's pods between tests.
const namespace = metav1.NamespaceSystem

func ownedBy(kind string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: kind, Name: "owner", UID: "1", Controller: new(true)}}
	}
}

// addPod makes a ReplicaSet's ready pod on the node local. It has no grace period, so an eviction removes it at once.
func (f fixture) addPod(name string, edits ...func(*corev1.Pod)) corev1.Pod {
	f.t.Helper()
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"app": name}},
		Spec:   corev1.PodSpec{NodeName: "local", TerminationGracePeriodSeconds: new(int64), Containers: []corev1.Container{{Name: "main", Image: "none"}}},
		Status: corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}}}
	ownedBy("ReplicaSet")(pod)
	for _, edit := range edits {
		edit(pod)
	}
	made, err := f.CoreV1().Pods(namespace).Create(f.t.Context(), pod, metav1.CreateOptions{})
	f.must(err)
	made.Status.Phase, made.Status.Conditions = pod.Status.Phase, pod.Status.Conditions
	made, err = f.CoreV1().Pods(namespace).UpdateStatus(f.t.Context(), made, metav1.UpdateOptions{})
	f.must(err)
	return *made
}

func (f fixture) wantPods(want string) {
	f.t.Helper()
	pods, err := f.CoreV1().Pods(namespace).List(f.t.Context(), metav1.ListOptions{})
	f.must(err)
	var names []string
	for _, pod := range pods.Items {
		names = append(names, pod.Name)
	}
	if got := strings.Join(names, " "); got != want {
		f.t.Fatalf("the pods are %q, want %q", got, want)
	}
}

func (f fixture) addBudget(name, app string, policy policyv1.UnhealthyPodEvictionPolicyType, desired, healthy int32) policyv1.PodDisruptionBudget {
	f.t.Helper()
	budgets := f.PolicyV1().PodDisruptionBudgets(namespace)
	budget, err := budgets.Create(f.t.Context(), &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: policyv1.PodDisruptionBudgetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}, UnhealthyPodEvictionPolicy: &policy}}, metav1.CreateOptions{})
	f.must(err)
	f.t.Cleanup(func() { f.must(budgets.Delete(context.Background(), name, metav1.DeleteOptions{})) })
	budget.Status = policyv1.PodDisruptionBudgetStatus{ObservedGeneration: budget.Generation, ExpectedPods: 3,
		DesiredHealthy: desired, CurrentHealthy: healthy, DisruptionsAllowed: max(0, healthy-desired)}
	budget, err = budgets.UpdateStatus(f.t.Context(), budget, metav1.UpdateOptions{})
	f.must(err)
	return *budget
}
