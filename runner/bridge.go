package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"example.com/runner/internal/ansiblecfg"
	"example.com/runner/internal/diag"
	"example.com/runner/internal/event"
	"example.com/runner/internal/factname"
	"example.com/runner/internal/template"
	"example.com/runner/internal/value"
	"example.com/runner/runner/internal/bridge"
	"example.com/runner/runner/internal/playbook"
)

// bridgeSwitch is the variable that turns the bridge off.
const bridgeSwitch = "python_modules"

var bridgeVariables = []string{bridgeSwitch, "ansible_python_interpreter"}

// ErrNotSupported is wrapped by the error of a Validate that refuses what Ansible's module of the same name
// would do. That module then runs through the bridge, where it is installed.
var ErrNotSupported = playbook.ErrNotSupported

func newCatalog(config ansiblecfg.Config) *bridge.Catalog {
	return &bridge.Catalog{CollectionsPath: config.CollectionsPath, Paths: map[bridge.Kind][]string{
		bridge.Modules: config.Library, bridge.ModuleUtils: config.ModuleUtils,
		bridge.Filter: config.FilterPlugins, bridge.Test: config.TestPlugins, bridge.Lookup: config.LookupPlugins}}
}

func (r *run) isBuiltIn(kind, name string) bool {
	switch kind {
	case "module":
		return r.loader.Modules[name].Args != nil
	case "lookup":
		return lookupTable[name] != nil
	}
	return template.IsBuiltIn(kind, name)
}

func (s *scope) bridgeIsOn() (bool, error) {
	on := true
	_, err := s.variable(&on, bridgeSwitch)
	return on, err
}

func bridgeIsOff(task *playbook.Task) error {
	return diag.Hint(diag.Errorf(task.Pos, "%s, which %s turns off", task.Call.Describe(task.Module), bridgeSwitch),
		"use what is built in, or set %s to true", bridgeSwitch)
}

// invoke is callModule with the module that the task turns out to name, which may be one that is not built in.
func (a *attempt) invoke(ctx context.Context, module Module) *outcome {
	if a.task.Call == nil {
		if o := a.callModule(ctx, module); !o.unjudged || !errors.Is(o.err, ErrNotSupported) {
			return o
		}
	}
	task, err := a.play.loader.Bind(a.play.play, a.task, a.scope.env())
	if err != nil {
		return failure(err)
	}
	module = a.play.modules[task.Module]
	// The scheduler treats these apart, before any name is evaluated.
	if task.Module != a.task.Module && (module.oncePerBatch || task.Module == "add_host" || task.Module == "group_by") {
		return failure(diag.Errorf(task.Pos, "%s must be written out in the task", task.Module))
	}
	a.bound = task
	defer func() { a.bound = nil }()
	if task.Call.Bridged == nil {
		return a.callModule(ctx, module)
	}
	if task.Call.Lacked != "" {
		for name, v := range task.Args.Named.All() {
			if field := module.args.Field(value.Text(name)); field != nil && field.Secret {
				a.play.secrets.AddAll(v)
			}
		}
	}
	return a.callBridged(ctx)
}

func (a *attempt) callBridged(ctx context.Context) *outcome {
	task := a.bound
	if on, err := a.scope.bridgeIsOn(); err != nil {
		return failure(err)
	} else if !on {
		return failure(bridgeIsOff(task))
	}
	if _, said := a.play.bridged.LoadOrStore(task.Pos, true); !said && (a.play.ReadOnly || task.Call.Lacked != "") {
		a.play.notice("%s: %s", task.Pos, task.Call.Describe(task.Module))
	}
	b := &bridgedCall{attempt: a, module: task.Call.Bridged}
	o := a.callModule(ctx, NewModule(task.Module, "", b.plan))
	b.complete(o)
	return o
}

// bridgedCall is one run of a module that is not built in. Such a module plans and acts in one go,
// so in a real run it is one change whose effect is known only afterwards.
type bridgedCall struct {
	*attempt
	module *bridge.Module
	values *value.Dict
	change Change
	// result is nil unless the module ran.
	result *bridge.Result
}

func (b *bridgedCall) plan(ctx context.Context, h Reader, given playbook.AnyArguments) (_ Plan, err error) {
	if given.All, err = b.module.Settle(given.All); err != nil {
		return Plan{}, err
	}
	if lacked := b.bound.Call.Lacked; lacked != "" && hasURLWithPassword(given.All) {
		return Plan{}, diag.Hint(fmt.Errorf("the built-in module lacks %s, and %s could show the URL's password on the host", lacked, b.module.Name),
			"leave that out, or give the credentials in another way")
	}
	b.values, b.change = &value.Dict{}, Change{Summary: "run " + b.module.Name}
	if verb, unit := b.module.Interrupts(given.All); verb != "" {
		b.change.Disrupts = Disruption{Action: Action(verb), Unit: unit}
	}
	plan, change := Plan{Values: b.values}, b.change
	if !b.check {
		var verdict error
		change.Apply = func(ctx context.Context, h Writer) error {
			if verdict = b.run(ctx, h.Reader, given.All, false); b.result == nil {
				return verdict
			} else if !b.result.Changed {
				return ErrUnchanged
			}
			return nil
		}
		// Apart, because a module that fails may have changed the host all the same.
		plan.Add(change, Change{Summary: change.Summary, Passive: true, Apply: func(context.Context, Writer) error { return verdict }})
		return plan, nil
	}
	if change.Opaque = !b.module.KnowsCheckMode(); !change.Opaque {
		if err := b.run(ctx, h, given.All, true); err != nil {
			return plan, err
		}
		change.Opaque = b.result.Skipped
	}
	if change.Opaque || b.result.Changed {
		plan.Add(change)
	}
	return plan, nil
}

var urlWithPassword = regexp.MustCompile(`^\w+://[^/:]*:[^/]+@`)

func hasURLWithPassword(arguments *value.Dict) bool {
	for _, v := range arguments.All() {
		if text, _ := v.(string); urlWithPassword.MatchString(text) {
			return true
		}
	}
	return false
}

func (b *bridgedCall) run(ctx context.Context, h Reader, given *value.Dict, check bool) (err error) {
	// Without no_log a module writes its arguments to the host's journal.
	hidden := b.hidden || !value.Equal(b.play.secrets.Value(given), given)
	call := bridge.Call{Args: given, Check: check, Diff: b.diff, NoLog: hidden, Verbosity: b.play.Verbosity,
		Run: func(ctx context.Context, command Command) (Result, error) {
			return first(h.call.run(ctx, check, command))
		}}
	// A read may leave no process behind, and an async task would keep the Python from all others.
	if !check && b.job == nil {
		call.Slot = b.play.id
	}
	settings := h.call.vars.settings()
	settings.read(&call.Shell, nil, []string{"ansible_shell_executable"})
	settings.read(&call.RemoteTmp, nil, []string{"ansible_remote_tmp"})
	call.Interpreter, err = b.interpreter(h.call.vars)
	if err = errors.Join(settings.err, err); err != nil {
		return fmt.Errorf("%w: %w", bridge.ErrNotStarted, err)
	}
	if b.result, err = b.module.Run(ctx, call); err != nil {
		return err
	}
	b.values.Update(b.result.Values)
	for _, warning := range b.result.Warnings {
		h.Warn("%s", warning)
	}
	return b.result.Failure
}

// interpreter is "" unless something chooses one.
func (b *bridgedCall) interpreter(target *scope) (path string, err error) {
	language := cmp.Or(b.module.OwnPython(), b.module.Language())
	if language == "" {
		return "", nil
	}
	found, err := target.variable(&path, "ansible_"+language+"_interpreter")
	switch {
	case found || err != nil || language != "python":
		return path, err
	case !b.play.Inventory.Has(target.host.name): // the implicit localhost
		return b.play.loader.Catalog.Python(), nil
	}
	return b.play.Config.Python, nil
}

// complete adds to the outcome what only the module's result could say.
func (b *bridgedCall) complete(o *outcome) {
	result := b.result
	if result == nil {
		o.unjudged = o.unjudged || o.err != nil // no failed_when can pardon a module that gave no answer
		return
	}
	if result.Skipped && o.err == nil {
		o.status, o.changed = event.Skipped, false
		if message, has := result.Values.Get("msg"); has {
			o.message = value.Text(message)
		}
		return
	}
	if len(o.changes) > 0 && b.diff && len(result.Diffs) > 0 {
		o.changes = nil
		for _, diff := range result.Diffs {
			change := b.change
			change.Path, change.Before, change.After = diff.Path, diff.Before, diff.After
			described := b.describe(change)
			if diff.Prepared != "" {
				described.Diff += withLineEnd(b.play.secrets.Text(diff.Prepared))
			}
			o.changes = append(o.changes, described)
		}
	}
	if o.err == nil && result.Facts != nil {
		b.keepModuleFacts(result.Facts, o)
	}
}

// keepModuleFacts makes each fact a variable of its own name. A host gets no say in how it is reached.
func (b *bridgedCall) keepModuleFacts(returned *value.Dict, o *outcome) {
	prefixed, bare := &value.Dict{}, &value.Dict{}
	for key, fact := range returned.All() {
		name, hasPrefix := factname.Key(value.Text(key))
		switch {
		// Every fact is also a variable with the prefix, where only those of the connection are passed over.
		case steersTheRun(value.Text(key)), steersTheRun("ansible_"+name) && !connectionVariables["ansible_"+name]:
			b.emit(Event{Kind: event.Warning, Message: fmt.Sprintf("a module may not set %s, so that fact is left out", key)})
		case hasPrefix:
			prefixed.Set(name, fact)
		default:
			bare.Set(name, fact)
		}
	}
	b.keepFacts(prefixed, false, o)
	b.keepFacts(bare, true, o)
	o.set("ansible_facts", returned)
}

func steersTheRun(variable string) bool {
	return connectionVariables[variable] ||
		slices.Contains([]string{bridgeSwitch, "runner_state_dir", "ansible_shell_executable", "ansible_remote_tmp"}, variable) ||
		strings.HasPrefix(variable, "ansible_") && strings.HasSuffix(variable, "_interpreter")
}
