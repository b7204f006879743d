package playbook

import (
	"errors"
	"fmt"
	"slices"

	"example.com/runner/internal/args"
	"example.com/runner/internal/diag"
	"example.com/runner/internal/template"
	"example.com/runner/internal/value"
	"example.com/runner/internal/yamlfile"
	"example.com/runner/runner/internal/bridge"
)

// checkBuiltIn checks the literal arguments of a built-in module, or finds Ansible's module that takes
// them. It reports whether the built-in module is sure to be the one that runs.
func (p *parser) checkBuiltIn(task *Task, c *Call, call yamlfile.Pair) (settled bool) {
	before := len(p.problems)
	if settled = p.checkArguments(task, call); len(p.problems) == before || directives[task.Module] != nil {
		return settled
	}
	probe := *task
	probe.Call = c
	if c.Bridged, c.Lacked = p.counterpart(&probe, task.Args.Named, template.Env{}); c.Bridged == nil {
		return settled
	}
	p.problems = p.problems[:before]
	p.checkBridged(task, c.Bridged, call)
	p.note(call.Key.Pos, c.Describe(task.Module))
	return false
}

// checkArguments reports whether all that could call for another module is known.
func (p *parser) checkArguments(task *Task, call yamlfile.Pair) (settled bool) {
	a, isDirective := task.Args, directives[task.Module] != nil
	before := len(p.problems)
	fail := func(pos diag.Pos, err error, misspelt bool) {
		for _, problem := range diag.Split(about(task.Module, err)) {
			switch {
			case misspelt || isDirective:
			case errors.Is(problem, ErrNotSupported), errors.As(problem, new(lack)):
				problem = lack{problem}
			default:
				problem = flaw{problem}
			}
			p.fail(pos, problem)
		}
	}
	settled = len(a.Whole) == 0 && len(a.Defaults) == 0
	for key, v := range a.Named.All() {
		name, literal := key.(string)
		field := a.Schema.Field(name)
		switch {
		case !literal:
			settled = settled && a.Schema.Rest != nil
		case field == nil && a.Schema.Rest != nil:
		case field == nil && (isDirective || diag.Typo(name, argumentNames(a.Schema)) != ""):
			fail(a.keys[name], a.Schema.CheckName(name), true)
		case field == nil:
			fail(a.keys[name], lack{a.Schema.CheckName(name)}, false)
		case field.Lazy && field.Name == "that":
		case value.Literal(v):
			fail(a.positions[name], field.Check(v), diag.Typo(value.Text(v), field.Choices) != "")
		case len(field.Choices) > 0:
			settled = false
		}
	}
	switch {
	case len(p.problems) > before:
		settled = false // what is unknown may yet be omitted
	case a.unreadable || len(a.Whole) > 0:
	case len(a.Defaults) > 0: // they may supply what is missing
	case value.Literal(a.Named) && !slices.ContainsFunc(a.Schema.Fields, (*args.Field).Supplied):
		_, err := a.Decode(a.Named, nil)
		fail(call.Key.Pos, err, false)
	default:
		fail(call.Key.Pos, a.Schema.Missing(func(name string) bool {
			_, given := a.positions[name]
			return given || a.Schema.Field(name).Supplied()
		}), false)
	}
	return settled || isDirective
}

func argumentNames(schema *args.Schema) (names []string) {
	for _, field := range schema.Fields {
		names = append(append(names, field.Name), field.Aliases...)
	}
	return names
}

func (p *parser) checkBridged(task *Task, module *bridge.Module, call yamlfile.Pair) {
	a := task.Args
	for key, v := range a.Named.All() {
		name, literal := key.(string)
		if !literal {
			continue
		}
		if mistake := module.CheckArgument(name, v); mistake != nil && mistake.Misspelt {
			p.fail(a.keys[name], about(call.Name(), mistake))
		} else if mistake != nil {
			p.fail(a.keys[name], flaw{about(call.Name(), mistake)})
		}
	}
	if value.Literal(a.Named) {
		if _, err := module.Settle(a.Named); err != nil {
			p.fail(call.Key.Pos, flaw{about(call.Name(), err)})
		}
	}
	// Arguments that are not known yet may make the action plugin needless.
	if err := module.CheckAction(a.Named); err != nil && len(a.Whole)+len(a.Defaults) == 0 {
		p.fail(call.Key.Pos, lack{err})
	} else if a.Schema == anyArguments {
		p.note(call.Key.Pos, (&Call{Bridged: module}).Describe(task.Module))
	}
}

// Describe says how a bridged task runs.
func (c *Call) Describe(module string) string {
	if c.Lacked != "" {
		return fmt.Sprintf("the built-in %s lacks %s, so %s runs through the bridge in its place", module, c.Lacked, c.Bridged.Name)
	}
	return c.Bridged.Name + " runs through the bridge"
}

// counterpart is the module of the same name that takes an argument, or a choice, which the built-in one lacks.
func (p *parser) counterpart(task *Task, given *value.Dict, env template.Env) (module *bridge.Module, lacked string) {
	for key, v := range given.All() {
		name, literal := key.(string)
		field := task.Args.Schema.Field(name)
		switch text, isText := v.(string); {
		case !literal:
			continue
		case field == nil && task.Args.Schema.Rest == nil:
			lacked = fmt.Sprintf("%q", name)
		case field != nil && isText && len(field.Choices) > 0 && field.Check(v) != nil:
			lacked = fmt.Sprintf("\"%s: %s\"", name, text)
		default:
			continue
		}
		for _, candidate := range counterpartNames(task, given, env) {
			found, err := p.Catalog.Module(candidate, p.site(&task.Context, false))
			if err == nil && found.CheckAction(given) == nil && found.Offers(name, v) {
				return found, lacked
			}
		}
	}
	if lacked != "" || !value.Literal(given) || len(task.Args.Whole)+len(task.Args.Defaults) > 0 && env.Scope == nil {
		return nil, ""
	}
	if _, err := task.Args.Schema.Decode(given); errors.Is(err, ErrNotSupported) {
		if found, missing := p.Catalog.Module(value.Text(task.Call.name), p.site(&task.Context, false)); missing == nil && found.CheckAction(given) == nil {
			return found, fmt.Sprintf("this (%v)", err)
		}
	}
	return nil, ""
}

// ErrNotSupported is wrapped by a Validate that refuses what Ansible's module of that name would do.
var ErrNotSupported = errors.New("not supported")

// counterpartNames are the name as written or, for package, the host's manager: any, while there is no host.
func counterpartNames(task *Task, given *value.Dict, env template.Env) []string {
	name := value.Text(task.Call.name)
	if _, chosen := given.Get("use"); task.Module != "package" || chosen {
		return []string{name}
	}
	if env.Scope == nil {
		return []string{"apt", "dnf", "pacman"}
	}
	manager, _ := env.Expression("ansible_facts.pkg_mgr | default('')", task.Pos) // without facts, the built-in module says what it lacks
	return []string{value.Text(manager)}
}

func (p *parser) note(pos diag.Pos, text string) {
	if p.Note != nil {
		p.Note(pos, text)
	}
}
