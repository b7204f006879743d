package kubeadm

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func TestTheControlPlaneHasSettledOnceItsOwnPodsAreReady(t *testing.T) {
	pod := func(name, source string, id types.UID, ready corev1.ConditionStatus) corev1.Pod {
		return corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name, UID: id, Labels: map[string]string{"tier": "control-plane", "component": name},
			Annotations: map[string]string{"kubernetes.io/config.source": source}},
			Status: corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.ContainersReady, Status: ready}}}}
	}
	api, etcd := pod("kube-apiserver", "file", "1", "True"), pod("etcd", "file", "2", "True")
	for _, c := range []struct {
		wanted, running []corev1.Pod
		want            string
	}{
		{[]corev1.Pod{api, etcd}, []corev1.Pod{api, etcd}, ""},
		{[]corev1.Pod{api, pod("operator", "api", "3", "False")}, nil, ""},
		{[]corev1.Pod{api, etcd}, []corev1.Pod{api, etcd, pod("etcd", "file", "old", "")}, "it has yet to replace the pod etcd"},
		{[]corev1.Pod{api, pod("etcd", "file", "2", "False")}, nil, "the pod etcd is not ready"},
		{[]corev1.Pod{etcd}, nil, "it has not read the API server's manifest"},
	} {
		wantError(t, controlPlaneSettled(c.wanted, c.running), c.want)
	}
}
