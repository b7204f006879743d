// Package registration tells a fleet's service of a cluster: once who it is, and then how it is doing.
package registration

import (
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/runner"
)

// Modules lists this family.
func Modules() []runner.Module {
	return []runner.Module{
		runner.NewModule("cluster_register", "Post the cluster's identity to a URL, from the operator's machine, unless that has been done.", kubeapi.Connected(planRegister)).Returning(registerResult{}),
	}
}
