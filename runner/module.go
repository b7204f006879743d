package runner

import (
	"context"
	"errors"
	"reflect"

	"example.com/runner/internal/args"
	"example.com/runner/internal/value"
)

// Dict is a playbook mapping that keeps its order. Other playbook values are nil, bool, int,
// float64, string and []any.
type Dict = value.Dict

// Module is something that a task can name.
type Module struct {
	name    string
	doc     string
	aliases []string
	args    *args.Schema
	returns []any
	// variables supply the arguments that a task leaves out.
	variables *Variables
	plan      func(ctx context.Context, h Reader, args reflect.Value) (Plan, error)
	// oncePerBatch modules run as with run_once.
	oncePerBatch bool
	// steers marks the engine's own modules, whose changes touch no host.
	steers bool
	// plansAhead lets a loop's items plan before their turn.
	plansAhead bool
}

// NewModule makes a module from a function that reads a host and says what must change.
//
// A is a struct whose tags describe the arguments:
//
//	yaml:"name"          the argument's name; embedded structs are inlined
//	doc:"Text."          what it means
//	aliases:"a,b"        other names
//	required:"true"
//	default:"text"       read as if the user had written it
//	choices:"a,b"
//	secret:"true"        its text is masked in all output
//	freeform:"true"      takes the string in "command: ls -l"
//	yaml:",inline"       on a *Dict: takes all other arguments
//
// A field may be a string, bool, int, float64, time.Duration (seconds, or "5m"), *Dict, any, an
// ArgDecoder, or a struct, pointer, slice or string-keyed map of those. A slice also takes one
// item alone, and []string a comma-separated text unless tagged split:"false". A null argument
// counts as not given. If A has a method Validate() error, it is called before plan, and before
// the run starts when no argument is a template.
func NewModule[A any](name, doc string, plan func(ctx context.Context, h Reader, args A) (Plan, error)) Module {
	return Module{name: name, doc: doc, args: args.For(reflect.TypeFor[A]()),
		plan: func(ctx context.Context, h Reader, args reflect.Value) (Plan, error) {
			return plan(ctx, h, args.Interface().(A))
		}}
}

// WithAliases adds other names, such as "ansible.posix.sysctl". Every name without a dot also
// answers with the prefixes "ansible.builtin." and "ansible.legacy.".
func (m Module) WithAliases(names ...string) Module {
	m.aliases = append(m.aliases[:len(m.aliases):len(m.aliases)], names...)
	return m
}

// PlansAhead lets the items of a loop plan together, so that their reads share round trips. An item may
// then plan more than once, or in vain. The module's plan must have no effect, must not wait, and must
// use its Reader from one goroutine.
func (m Module) PlansAhead() Module {
	m.plansAhead = true
	return m
}

// Name is the module's short name.
func (m Module) Name() string { return m.name }

// ArgDecoder is an argument type that reads its own value. Implement it on the pointer.
type ArgDecoder interface {
	DecodeArg(v any) error
}

// Plan is what a module found and what it wants to change. Without changes the task is ok.
type Plan struct {
	// Changes are applied in order, until one fails.
	Changes []Change
	// Values is what register gets: a struct with yaml tags, a map or a *Dict. It is read after the
	// changes are applied, so they can fill in a pointer. It is kept when the task fails.
	Values any
	// Facts is like Values, and is added to ansible_facts. Keys have no "ansible_" prefix.
	Facts any
	// BareFacts makes them variables under their own names too, as services and packages are.
	BareFacts bool
	// Order, if set, is for later plays with "order: survey".
	Order *HostOrder
	// Postponed, if set, takes the host out of its play once the changes are applied.
	Postponed *Postponed
	// Unguarded keeps the Guard out of it. It is for a module whose purpose, confirmed by the operator, is to take a cluster down.
	Unguarded bool
	// Deferred, if set, names what is missing that an earlier change would provide. Check mode
	// shows that, beside the changes known so far; a real run fails with it and applies nothing.
	Deferred error
}

// Add appends changes to the plan.
func (p *Plan) Add(changes ...Change) { p.Changes = append(p.Changes, changes...) }

// Change is one step that alters a host.
type Change struct {
	// Summary is a short imperative, such as "write /etc/motd".
	Summary string
	// Before and After are the text that --diff compares, under the heading Path.
	Path, Before, After string
	Disrupts            Disruption
	// Opaque means that the effect cannot be predicted, as for a command. Check mode skips the task.
	Opaque bool
	// Parallel lets it overlap other changes to the machine, as the user's own commands do.
	Parallel bool
	// Brief promises that Apply does nothing but run one Contained command and, if that succeeds, read
	// Afterwards. Those then share a round trip, with other items' of a loop too.
	Brief      bool
	Afterwards []Command
	// Apply returns ErrUnchanged if it finds that it altered nothing. A plan whose changes
	// all do so is ok, and Passive says so beforehand, as for a wait: check mode leaves it out,
	// and skips the task if it is Opaque too.
	Apply   func(ctx context.Context, h Writer) error
	Passive bool
}

// ErrUnchanged is returned by an Apply that succeeded without altering anything.
var ErrUnchanged = errors.New("nothing changed")

// ErrStale is wrapped by the error of an Apply that altered nothing because what the plan had read
// has changed since. The engine then has the module plan again.
var ErrStale = errors.New("changed by something else since it was read")

// Disruption is what a change interrupts. The zero value is nothing.
type Disruption struct {
	Action Action
	Unit   string // the service; empty for a reboot or a drain
}

// Action is a way of interrupting a host.
type Action string

// The actions that interrupt a host.
const (
	Stop    Action = "stop"
	Restart Action = "restart"
	Reboot  Action = "reboot"
	// Drain moves a node's pods elsewhere. It stops none of the host's services.
	Drain Action = "drain"
	// Disrupt is what a task with "disruptive: true" does: anything.
	Disrupt Action = "disruptive task"
)

func (d Disruption) String() string {
	if d.Unit == "" {
		return string(d.Action)
	}
	return string(d.Action) + " " + d.Unit
}
