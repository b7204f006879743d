// Package playbook turns playbook files and roles into typed plays, finding every mistake
// that can be known without a host.
package playbook

import (
	"strings"

	"example.com/runner/internal/args"
	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
)

// Setting is a keyword's value, which may be a template. An unset one is nil.
type Setting struct {
	Value any
	Pos   diag.Pos
}

// Context is what a task has from itself and from the plays, roles, imports and blocks around it.
type Context struct {
	Become, BecomeUser, BecomeMethod, RemoteUser, Connection, Port *Setting
	CheckMode, Diff, NoLog, Timeout, Throttle, RunOnce             *Setting
	IgnoreErrors, IgnoreUnreachable, AnyErrorsFatal                *Setting
	DelegateTo, DelegateFacts, Notify, Disruptive                  *Setting

	// CheckOnly goes with CheckMode: what the task would change is not reported.
	CheckOnly bool

	// These add up, outermost first.
	When, Environment []Setting
	Tags, Collections []string
	// Vars rank below set_fact, and Params (of roles and includes) above it.
	Vars, Params []*value.Dict
	// ModuleDefaults are by module or group. The map is shared, and replaced to change it.
	ModuleDefaults map[string]Setting

	// Conditional says that something other than When may pass the task over: an include's condition, or a notify.
	Conditional bool

	Role *Role
	// Files are the task files that lead here, outermost first.
	Files []string
}

// Play is one play, with its roles and imports expanded.
type Play struct {
	Context
	Name        any
	Pos         diag.Pos
	Dir         string // playbook_dir
	Hosts       Setting
	PlayVars    *value.Dict
	VarsFiles   []Setting // each a path, or a list of paths of which the first found is read
	Prompts     []Prompt
	GatherFacts *Setting
	Gather      *Task // the implicit setup; nil if gather_facts is false

	Strategy, Serial, MaxFailPercentage, Order, ForceHandlers, PendingHandlers, Quiet *Setting

	// Sections are pre_tasks, roles with tasks, and post_tasks. Handlers run after each.
	Sections [3][]*Task
	Additions

	staticVars *value.Dict // of the vars_files that need no host
}

// Additions are what loading roles gives to the play around them.
type Additions struct {
	Handlers []*Task
	// Roles are those whose defaults and vars the whole play sees.
	Roles []*Role
	// RoleDefaults and RoleVars are theirs, merged.
	RoleDefaults, RoleVars value.Dict
	// Used are all the roles.
	Used []*Role
}

// Task is a module call, a block or an include.
type Task struct {
	Context
	Name any
	Pos  diag.Pos

	Module string // the short name
	Action string // the name as written
	Args   Args
	Call   *Call
	Loop   *Loop
	// Lacks is what would have refused the run, if the task were not behind a condition.
	Lacks error

	Register                       string
	Until, ChangedWhen, FailedWhen []Setting
	Retries, Delay, Async, Poll    *Setting
	Listen                         []string

	Block *Block
	// Include is what the tasks of an include_tasks or include_role inherit.
	Include *Context
	// appliedTags are the tags under its "apply", if they have to wait for a host.
	appliedTags *Setting
	ownVars     []*value.Dict // those of Vars that an include or import gives itself
}

// Block is a list of tasks: a block, an import or a role.
type Block struct {
	Body, Rescue, Always []*Task
	// KeepGoing runs every entry of Body even after one has failed.
	KeepGoing bool
	// RoleKey is set for a role's tasks. With Once, a host that ran that key in this play skips them.
	RoleKey string
	Once    bool
}

// Args are a task's arguments, not yet evaluated.
type Args struct {
	Schema *args.Schema
	// Whole are templates that give a mapping of arguments. Named ones win over them.
	Whole []Setting
	Named *value.Dict
	// Defaults are mappings from module_defaults, the weakest first.
	Defaults []Setting

	positions, keys map[string]diag.Pos // of each value, and of its name
	unreadable      bool                // a mistake in them is reported already
}

// Loop is loop or with_*, and loop_control.
type Loop struct {
	Items  Setting
	Lookup string // "items" for with_items; empty for loop

	Var, IndexVar                    string
	Label, Pause, Extended, AllItems *Setting
	BreakWhen                        []Setting
}

// Role is one use of a role.
type Role struct {
	Name, Dir string
	// Defaults and Vars include those of the roles that it depends on or was reached through.
	Defaults, Vars *value.Dict
	Parent         *Role
	Collection     string
	IsDependency   bool // of Parent
}

// FullName has the role's collection too.
func (r *Role) FullName() string { return strings.TrimPrefix(r.Collection+"."+r.Name, ".") }

// Walk visits every task that is not a block, in order.
func Walk(tasks []*Task, visit func(*Task)) {
	for _, task := range tasks {
		if task.Block == nil {
			visit(task)
			continue
		}
		Walk(task.Block.Body, visit)
		Walk(task.Block.Rescue, visit)
		Walk(task.Block.Always, visit)
	}
}

// Walk visits the play's tasks, without its handlers.
func (p *Play) Walk(visit func(*Task)) {
	for _, section := range p.Sections {
		Walk(section, visit)
	}
}
