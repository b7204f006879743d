package playbook

import "example.com/runner/internal/args"

// Directives lists what a task may name besides a module, such as include_tasks.
func Directives() (all []Module) {
	for name, structType := range directives {
		all = append(all, Module{Name: name, Args: args.For(structType)})
	}
	return all
}
