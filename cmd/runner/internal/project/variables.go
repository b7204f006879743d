package project

import (
	"slices"

	"example.com/runner/playbooks"
	"example.com/runner/runner"
)

// ReadByModules are taken from each host's variables by a module, so no playbook names them.
var ReadByModules = []string{"node_labels", "node_annotations", "node_taints", "node_name", "node_ip",
	"node_proxy", "node_no_proxy", "node_ca_files", "bundle_architectures", "restore_from"}

// unseen are inputs that do not look it: a restore overrides the first two, and serial is read through hostvars.
var unseen = []string{"version", "cluster_token", "serial"}

// ClusterVariables lists what an inventory can set for the playbooks that "runner init" writes.
func ClusterVariables() ([]string, error) {
	names, err := runner.InputVariables(playbooks.Files)
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(names, ReadByModules, unseen)))), err
}
