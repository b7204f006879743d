// Package system holds the modules that manage an operating system.
package system

import "example.com/runner/runner"

// Modules lists this family.
func Modules() []runner.Module {
	return []runner.Module{}
}
