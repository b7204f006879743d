// Package node holds the modules that check and prepare a host for Kubernetes.
package node

import "example.com/runner/runner"

// Modules lists this family.
func Modules() []runner.Module {
	return []runner.Module{}
}
