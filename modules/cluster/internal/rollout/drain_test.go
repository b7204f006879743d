package rollout

import (
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"example.com/runner/runner/playtest"
)

func withGrace(seconds int64) func(*corev1.Pod) {
	return func(pod *corev1.Pod) { pod.Spec.TerminationGracePeriodSeconds = &seconds }
}

func TestADrainEvictsWhatKubectlWould(t *testing.T) {
	f := newFixture(t)
	f.AddNode(t, "local")
	template := f.addPod("daemon", ownedBy("DaemonSet"))
	_, err := f.AppsV1().DaemonSets(namespace).Create(t.Context(), &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Name: "owner"}, Spec: appsv1.DaemonSetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: template.Labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: template.Labels}, Spec: template.Spec}}}, metav1.CreateOptions{})
	f.must(err)
	f.addPod("static", func(pod *corev1.Pod) { pod.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: "1"} })
	f.addPod("elsewhere", func(pod *corev1.Pod) { pod.Spec.NodeName = "other" })
	f.addPod("web")
	f.addPod("bare", func(pod *corev1.Pod) { pod.OwnerReferences = nil })
	f.addPod("scratch", func(pod *corev1.Pod) { pod.Spec.Volumes = []corev1.Volume{{Name: "scratch"}} })

	audit := f.Audit(t)
	f.Run(f.task("node_drain", "")).WantFailed("kube-system/bare", "set force", "kube-system/scratch", "set delete_emptydir_data")
	f.Run(f.task("node_drain", "pod_selector: 'a b'")).WantFailed("pod_selector:")
	f.Run(f.task("node_drain", "timeout: 0")).WantFailed("timeout must be more than zero")
	f.Run(f.task("node_drain", "node_name: absent")).WantFailed("the cluster has no node absent")
	f.Check(f.task("node_drain", "pod_selector: app=web")).WantChanged("drain node local drain", "-kube-system/web")
	audit.WantNoWrites(t)

	f.Converge(f.task("node_drain", "pod_selector: app=web"))
	f.wantPods("bare daemon elsewhere scratch static")
	f.Converge(f.task("node_drain", "force: true, delete_emptydir_data: true"))
	f.wantPods("daemon elsewhere static")
	if got := strings.Join(audit.Writes(t), ", "); got != "patch nodes/local, create pods/web, create pods/bare, create pods/scratch" {
		t.Errorf("want a cordon and then only evictions, got %s", got)
	}
}

func TestABlockedDrainNamesThePodAndTheBudget(t *testing.T) {
	f := newFixture(t)
	f.AddNode(t, "local")
	f.addPod("free")
	f.addPod("held", withGrace(600))
	f.addBudget("keep-two", "held", policyv1.IfHealthyBudget, 2, 2)
	f.Check(f.task("node_drain", "")).WantChanged("pod kube-system/held is held by the budget keep-two, which needs 2 healthy pods and has 2")
	f.Run(f.task("node_drain", "timeout: 5")).WantFailed("gave up after 5s waiting for the pods to leave node local: pod kube-system/held is held by its budget (The disruption budget keep-two",
		"the node stays cordoned")
	f.wantPods("held")

	f.runWith(f.task("node_drain", ""),
		reaction{"The disruption budget keep-two", func() {
			if _, err := f.PolicyV1().PodDisruptionBudgets(namespace).Patch(t.Context(), "keep-two", types.MergePatchType,
				[]byte(`{"status": {"currentHealthy": 3, "disruptionsAllowed": 1}}`), metav1.PatchOptions{}, "status"); err != nil {
				t.Error(err)
			}
		}},
		reaction{"pod kube-system/held has not ended yet", func() {
			if err := f.CoreV1().Pods(namespace).Delete(t.Context(), "held", metav1.DeleteOptions{GracePeriodSeconds: new(int64)}); err != nil {
				t.Error(err)
			}
		}}).WantChanged()
}

func TestADeniedEvictionIsNotWaitedFor(t *testing.T) {
	f := newFixture(t)
	f.AddNode(t, "local")
	f.addPod("web")
	for verb, resource := range map[string]string{"create": "pods/eviction", "list": "pods"} {
		outcome := f.Run(playtest.Tasks("- node_drain: {timeout: 60, kubeconfig: "+f.Denied(t, verb, resource)+"}")).WantFailed("denied (403)", "use an account that has this right")
		if strings.Contains(outcome.String(), "gave up") {
			t.Errorf("it waited:\n%s", outcome)
		}
	}
	f.wantPods("web")
}

func TestADrainDoesNotWaitForASilentKubelet(t *testing.T) {
	f := newFixture(t)
	f.AddNode(t, "local", func(node *corev1.Node) { node.Status.Conditions[0].Status = corev1.ConditionUnknown })
	f.addPod("web", withGrace(600))
	f.Converge(f.task("node_drain", "grace_period: 1")).WantChanged("is silent, so these evicted pods may still run: kube-system/web")
	f.wantPods("web")
}

func TestOnlyAnOverduePodOnASilentNodeIsStranded(t *testing.T) {
	now := time.Now()
	past, future := &metav1.Time{Time: now.Add(-time.Second)}, &metav1.Time{Time: now.Add(time.Second)}
	for _, c := range []struct {
		deadline *metav1.Time
		ready    corev1.ConditionStatus
		want     bool
	}{
		{past, corev1.ConditionUnknown, true}, {future, corev1.ConditionUnknown, false}, {nil, corev1.ConditionUnknown, false},
		{past, corev1.ConditionTrue, false}, {past, corev1.ConditionFalse, false},
	} {
		node := &corev1.Node{Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: c.ready}}}}
		if got := isStranded(corev1.Pod{ObjectMeta: metav1.ObjectMeta{DeletionTimestamp: c.deadline}}, node, now); got != c.want {
			t.Errorf("deadline %v, Ready %s: got %t", c.deadline, c.ready, got)
		}
	}
}
