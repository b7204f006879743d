package rollout

import (
	"fmt"
	"math/rand/v2"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func TestAnObstacleIsForeseenJustWhenTheAPIRefusesTheEviction(t *testing.T) {
	f, random := newFixture(t), rand.New(rand.NewPCG(4, 1))
	var budgets []policyv1.PodDisruptionBudget
	refusals := map[bool]int{}
	for i := range 120 {
		name := fmt.Sprint("pod", i)
		pod := f.addPod(name, func(pod *corev1.Pod) {
			pod.Status.Phase = oneOf(random, corev1.PodRunning, corev1.PodRunning, corev1.PodRunning, corev1.PodRunning, corev1.PodPending, corev1.PodSucceeded, corev1.PodFailed)
			pod.Status.Conditions[0].Status = oneOf(random, corev1.ConditionTrue, corev1.ConditionFalse)
		})
		first := len(budgets)
		for j := range oneOf(random, 0, 1, 1, 1, 1, 2) {
			budgets = append(budgets, f.addBudget(fmt.Sprint(name, "-", j), name, oneOf(random, policyv1.IfHealthyBudget, policyv1.AlwaysAllow), random.Int32N(3), random.Int32N(3)))
		}
		err := f.CoreV1().Pods(namespace).EvictV1(t.Context(), &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: namespace},
			DeleteOptions: &metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}})
		if foreseen := obstacle(pod, budgets); (foreseen != "") != (err != nil) {
			t.Errorf("foresaw %q, but the API said %v\npod: %v\nbudgets: %v", foreseen, err, pod.Status, budgets[first:])
		}
		refusals[err != nil]++
		if pod.Namespace = "other"; obstacle(pod, budgets) != "" {
			t.Errorf("a budget holds a pod of another namespace: %s", obstacle(pod, budgets))
		}
	}
	if refusals[true] < 20 || refusals[false] < 20 {
		t.Errorf("the sample is one-sided: %v", refusals)
	}
}
