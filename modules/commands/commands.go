// Package commands holds the modules that run programs on a host.
package commands

import "example.com/runner/runner"

// Modules lists this family.
func Modules() []runner.Module {
	return []runner.Module{}
}
