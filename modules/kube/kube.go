// Package kube holds the modules that work through the Kubernetes API.
package kube

import "example.com/runner/runner"

// Modules lists this family.
func Modules() []runner.Module {
	return []runner.Module{}
}
