// Package nodes holds the modules that work through the Kubernetes API.
package nodes

import "example.com/runner/runner"

// Modules lists this family.
func Modules() []runner.Module {
	return []runner.Module{
		runner.NewModule("kubeconfig", "Save the cluster's administrator kubeconfig on the operator's machine.", planKubeconfig).Returning(kubeconfigValues{}),
		runner.NewModule("node_labels", "Keep nodes' labels as given. Only labels that this module was given earlier are removed.", planLabels),
		runner.NewModule("node_taints", "Keep nodes' taints as given. Only taints that this module was given earlier are removed.", planTaints),
		runner.NewModule("node_wait", "Wait until nodes are registered, Ready, or at a version.", planWait),
	}
}
