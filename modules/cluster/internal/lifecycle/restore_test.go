package lifecycle

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"example.com/runner/modules/cluster/internal/cluster"
)

func TestOnlyAddressesThatAreLeftBehindAreReplaced(t *testing.T) {
	p := places{servers: []string{"192.0.2.12"}, named: []string{"api.example.com"}, former: []string{"192.0.2.11", "192.0.2.12", ""}}
	for _, p.moves = range []bool{false, true} {
		for host, want := range map[string]bool{"192.0.2.11": true, "192.0.2.12": false, "api.example.com": false, "127.0.0.1": false, "::1": false,
			"": false, "balancer.example.com": p.moves} {
			variables := func() []corev1.EnvVar {
				return []corev1.EnvVar{{Name: "KUBERNETES_SERVICE_HOST", Value: host}, {Name: "KUBERNETES_SERVICE_PORT", Value: "443"}}
			}
			pod := corev1.PodSpec{InitContainers: []corev1.Container{{Env: variables()}}, Containers: []corev1.Container{{}, {Env: variables()}}}
			changed := repointPod(&pod, cluster.Endpoint{Host: "new"}, p.isLeftBehind)
			for _, env := range [][]corev1.EnvVar{pod.InitContainers[0].Env, pod.Containers[1].Env} {
				if got := env[0].Value + " " + env[1].Value; changed != want || got != map[bool]string{true: "new 6443", false: host + " 443"}[want] {
					t.Errorf("%q becomes %q when moves is %t", host, got, p.moves)
				}
			}
		}
	}
}
