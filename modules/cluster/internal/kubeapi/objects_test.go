package kubeapi

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
)

func TestRolloutStates(t *testing.T) {
	for want, status := range map[string]appsv1.DaemonSetStatus{
		notSeen:               {ObservedGeneration: 1, DesiredNumberScheduled: 3, UpdatedNumberScheduled: 3, NumberAvailable: 3},
		"no node can run it":  {ObservedGeneration: 2},
		"1 of 3 pods updated": {ObservedGeneration: 2, DesiredNumberScheduled: 3, UpdatedNumberScheduled: 1, NumberAvailable: 3},
		"2 of 3 pods ready":   {ObservedGeneration: 2, DesiredNumberScheduled: 3, UpdatedNumberScheduled: 3, NumberAvailable: 2},
		"":                    {ObservedGeneration: 2, DesiredNumberScheduled: 3, UpdatedNumberScheduled: 3, NumberAvailable: 3},
	} {
		set := &appsv1.DaemonSet{Status: status}
		if set.Generation = 2; daemonSetState(set) != want {
			t.Errorf("got %q, want %q", daemonSetState(set), want)
		}
	}
	for want, status := range map[string]appsv1.DeploymentStatus{
		"1 of 2 pods updated": {Replicas: 2, UpdatedReplicas: 1, AvailableReplicas: 2},
		"1 of 3 pods are old": {Replicas: 3, UpdatedReplicas: 2, AvailableReplicas: 2},
		"1 of 2 pods ready":   {Replicas: 2, UpdatedReplicas: 2, AvailableReplicas: 1},
		"":                    {Replicas: 2, UpdatedReplicas: 2, AvailableReplicas: 2},
	} {
		if got := deploymentState(&appsv1.Deployment{Spec: appsv1.DeploymentSpec{Replicas: new(int32(2))}, Status: status}); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
