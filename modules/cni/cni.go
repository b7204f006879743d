// Package cni holds the modules that install a cluster's network.
package cni

import "example.com/runner/runner"

// Modules lists this family.
func Modules() []runner.Module {
	return []runner.Module{}
}
