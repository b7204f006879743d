// Package web holds the modules that reach URLs and ports from a host.
package web

import "example.com/runner/runner"

// Modules lists this family.
func Modules() []runner.Module {
	return []runner.Module{}
}
