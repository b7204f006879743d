// Package inspect is what runner's own command line asks of the engine besides running playbooks.
package inspect

import "example.com/runner/internal/event"

// Inspector answers questions about playbooks and modules, and contacts no host. runner.Inspect makes one.
type Inspector interface {
	// Lint reads all that a run might read, and returns every finding in the order of the files.
	// An error means that it could not begin.
	Lint(LintOptions) ([]event.Finding, error)
	// Outline loads and checks the playbooks as a run does.
	Outline() ([]Play, error)
	// Schemas returns a JSON Schema for each kind of file: "playbook", "tasks" and "inventory".
	Schemas() (map[string][]byte, error)
	// Modules lists the modules by name, the engine's own among them.
	Modules() []Module
	// Reference describes modules in Markdown, also those that only the bridge can run.
	Reference(names ...string) (string, error)
	// Variables describes in Markdown the inventory variables that modules read.
	Variables() string
}

// LintOptions say what to check besides the playbooks.
type LintOptions struct {
	// Roles are folders to check even if no playbook uses them.
	Roles []string
	// ModuleVariables counts the variables of all modules as read, also if no task uses one of those.
	ModuleVariables bool
}

// Play is a play as --list-hosts and --list-tasks show it.
type Play struct {
	Name, Pattern string
	Hosts, Tags   []string
	Tasks         []Task
}

// Task is a task that the chosen tags select.
type Task struct {
	Name string
	Tags []string
}

// Module is a module's line in the index.
type Module struct {
	Name, Summary string
}
