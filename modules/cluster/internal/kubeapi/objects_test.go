package kubeapi

import (
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
)

func TestDiffsHideSecretData(t *testing.T) {
	objects := func(password string) []*Object {
		parsed, err := ParseObjects("---\n# nothing\n---\n{apiVersion: v1, kind: Secret, metadata: {name: s}, data: {same: c2FtZQ==}, stringData: {password: " + password + "}}\n" +
			"---\n{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: Secret, data: {inner: c2FtZQ==}}]}\n" +
			"---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {mtu: '1400'}}\n")
		if err != nil || len(parsed) != 3 {
			t.Fatalf("got %d objects, %v", len(parsed), err)
		}
		return parsed
	}
	before, after, err := Comparable(objects("hunter1"), objects("hunter2"))
	if err != nil || strings.Contains(before+after, "hunter") || strings.Contains(before+after, "c2FtZQ") {
		t.Fatalf("%v\n%s%s", err, before, after)
	}
	for _, want := range []string{"same: (hidden)", "password: (hidden, changed)", `mtu: "1400"`} {
		if !strings.Contains(after, want) {
			t.Errorf("want %q in:\n%s", want, after)
		}
	}
}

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
