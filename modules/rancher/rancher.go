// Package rancher holds the modules that install k3s and RKE2.
package rancher

import "example.com/runner/runner"

// Modules lists this family.
func Modules() []runner.Module {
	return []runner.Module{}
}
