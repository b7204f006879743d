package project

import (
	"slices"
	"testing"
)

func TestClusterVariablesAreInputsOnly(t *testing.T) {
	names, err := ClusterVariables()
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]bool{
		"distribution": true, "version": true, "cluster_token": true, "cni": true, "data_dir": true, "serial": true, "node_labels": true,
		"rollout_needs_turn": false, "kubernetes_survey": false, "groups": false,
	} {
		if slices.Contains(names, name) != want {
			t.Errorf("%s is listed: %t", name, !want)
		}
	}
}
