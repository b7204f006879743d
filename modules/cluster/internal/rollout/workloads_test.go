package rollout

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/runner/modules/cluster/internal/manifests"
)

func TestADaemonSetIsWaitedForOnlyWhereItStillBelongs(t *testing.T) {
	set := &manifests.Object{Object: manifests.Fields{"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": manifests.Fields{"name": "owner", "namespace": namespace}}}
	pod := func(ready corev1.ConditionStatus) []*corev1.Pod {
		p := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace}, Status: corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: ready}}}}
		ownedBy("DaemonSet")(p)
		return []*corev1.Pod{p}
	}
	for _, c := range []struct {
		name                   string
		pods                   []*corev1.Pod
		scheduled, unavailable int64
		waits                  bool
	}{
		{"ready here, and broken elsewhere", pod(corev1.ConditionTrue), 3, 1, false},
		{"not ready, before the controller knows", pod(corev1.ConditionFalse), 3, 0, true},
		{"between two pods", nil, 2, 1, true},
		{"no longer wanted here", nil, 3, 0, false},
	} {
		set.Object["status"] = manifests.Fields{"desiredNumberScheduled": int64(3), "currentNumberScheduled": c.scheduled, "numberUnavailable": c.unavailable}
		if lack := (workload{manifests.RefOf(set), 1}).lack(set, c.pods); (lack != "") != c.waits {
			t.Errorf("%s: got %q", c.name, lack)
		}
	}
}
