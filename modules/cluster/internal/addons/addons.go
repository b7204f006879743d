// Package addons applies a cluster's addons as a graph, and keeps a record of what each one has.
package addons

import "example.com/runner/runner"

// Modules lists this family.
func Modules() []runner.Module {
	return []runner.Module{
		runner.NewModule("addons", "Apply built-in and local addons in parallel, each after those that it depends on are ready.", planAddons).Returning("addons"),
		runner.NewModule("addons_check", "Refuse unknown addons, cycles and faulty definitions, without a cluster or a download.", planCheck).Returning("names"),
	}
}
