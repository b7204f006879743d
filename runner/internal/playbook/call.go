package playbook

import (
	"errors"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"example.com/runner/internal/args"
	"example.com/runner/internal/diag"
	"example.com/runner/internal/template"
	"example.com/runner/internal/value"
	"example.com/runner/internal/yamlfile"
	"example.com/runner/runner/internal/bridge"
)

// Call is what a task has unless it is plain that a built-in module takes its arguments. Bind settles it.
type Call struct {
	// Bridged is the module that runs through the bridge, as far as that is known.
	Bridged *bridge.Module
	// Lacked is the argument for which it stands in for a built-in module.
	Lacked string

	// name is the module as written: a text or a template.
	name any
	// written is kept while the module is not known.
	written *yamlfile.Pair
	extra   *yamlfile.Node
	// refusal is what the task fails with if it is reached.
	refusal error
}

// AnyArguments is the schema of a module that checks its own.
type AnyArguments struct {
	All *value.Dict `yaml:",inline" numerals:"keep"`
}

var anyArguments = args.For(reflect.TypeFor[AnyArguments]())

// call reads a task's module and arguments.
func (p *parser) call(task *Task, call yamlfile.Pair, extra *yamlfile.Node) {
	module, builtIn := p.module(call.Name())
	c := &Call{name: call.Key.Scalar}
	task.Action = call.Name()
	if !builtIn && value.Literal(call.Key.Scalar) {
		found, err := p.Catalog.Module(call.Name(), p.site(&task.Context, true))
		if err != nil {
			p.fail(call.Key.Pos, p.unknownModule(call.Name(), err))
		} else if module, builtIn = p.module(found.Name); found.Path != "" {
			c.Bridged, builtIn = found, false
		}
	}
	switch {
	case builtIn:
		task.Module, task.Args = module.Name, p.arguments(module, call, extra, task.defaultsFor(module.Name))
		if settled := p.checkBuiltIn(task, c, call); settled {
			return
		}
	case c.Bridged != nil:
		module = Module{c.Bridged.Name, anyArguments}
		task.Module, task.Args = module.Name, p.arguments(module, call, extra, task.defaultsOf(c.Bridged))
		p.checkBridged(task, c.Bridged, call)
	default:
		// Only the module could say how to read its arguments.
		p.fail(call.Key.Pos, errors.Join(template.Check(call.Key.Scalar), template.Check(call.Value.Value())))
		task.Module, task.Args = call.Name(), Args{Schema: anyArguments, Named: &value.Dict{}}
		c.written, c.extra = &call, extra
	}
	if task.Call != nil {
		c.refusal = task.Call.refusal
	}
	task.Call = c
}

// site is where the names in a context are looked for.
func (p *parser) site(context *Context, preferBuiltIn bool) bridge.Site {
	p.announce(p.play.Dir)
	site := bridge.Site{Folders: []string{p.play.Dir}, Collections: with([]string{collectionOf(p.play.Dir)}, context.Collections...)}
	if context.Role != nil {
		site.Folders = slices.Insert(site.Folders, 0, context.Role.Dir)
		site.Collections = slices.Insert(site.Collections, 0, context.Role.Collection)
	}
	if preferBuiltIn {
		site.BuiltIn = func(name string) bool { _, ok := p.module(name); return ok }
	}
	return site
}

// announce lets the catalog know of a playbook's folder.
func (l *Loader) announce(dir string) {
	l.Catalog.AddFolder(dir)
	if at := insideCollection.FindStringIndex(dir); at != nil {
		l.Catalog.AddCollections(dir[:at[0]])
	}
	l.Catalog.AddCollections(filepath.Join(dir, "collections"))
}

// lookalikes are modules of Ansible that are one slip from one of ours.
var lookalikes = []string{"apk", "at", "copr", "mail"}

// unknownModule tells a misspelt name from one that this machine lacks.
func (p *parser) unknownModule(name string, err error) error {
	unknown, ok := errors.AsType[*bridge.Unknown](err)
	if !ok {
		return lack{err}
	}
	short := name[strings.LastIndexByte(name, '.')+1:]
	ours := slices.Concat(slices.Collect(maps.Keys(p.Modules)), slices.Collect(maps.Keys(directives)))
	meant := diag.Typo(shortName(name), append(ours, "block"))
	if meant == "" {
		meant = diag.Typo(short, unknown.Near)
	}
	switch {
	case slices.Contains(lookalikes, short) && unknown.Cause != nil:
	case meant != "":
		return diag.Hint(err, "did you mean %q?", meant)
	case unknown.Cause == nil && diag.Nearest(short, append(ours, unknown.Near...)) != "":
		return flaw{diag.Suggest(err, short, append(ours, unknown.Near...))}
	case unknown.Cause == nil:
		return flaw{diag.Hint(err, "it is not built in, and no library folder or installed collection has it")}
	case diag.Nearest(shortName(name), ours) != "" && !strings.Contains(shortName(name), "."):
		return lack{diag.Hint(err, "did you mean %q? If it is one of Ansible's, %s", diag.Nearest(short, ours), diag.HintOf(unknown.Cause))}
	}
	return lack{diag.Hint(err, "it is not built in, and %v; %s", unknown.Cause, diag.HintOf(unknown.Cause))}
}

// Bind evaluates the arguments of a task, and returns it with its module settled and them in place.
func (l *Loader) Bind(play *Play, task *Task, env template.Env) (*Task, error) {
	p, bound := &parser{Loader: l, play: play}, *task
	switch {
	case task.Call == nil:
		bound.Call = &Call{name: task.Module}
	case task.Call.refusal != nil:
		return nil, task.Call.refusal
	case task.Call.written != nil:
		if err := p.callAgain(&bound, env); err != nil {
			return nil, err
		}
	}
	given, err := bound.Arguments(env)
	if err != nil {
		return nil, err
	}
	c := *bound.Call
	if bound.Args.Schema != anyArguments {
		c.Bridged, c.Lacked = p.counterpart(&bound, given, env)
	}
	if c.Bridged != nil {
		bound.Args.Schema = anyArguments
		if err := c.Bridged.CheckAction(given); err != nil {
			return nil, diag.At(task.Pos, err)
		}
	}
	bound.Call, bound.ModuleDefaults = &c, nil
	bound.Args.Named, bound.Args.Whole, bound.Args.Defaults = given, nil, nil
	return &bound, nil
}

// callAgain reads a call whose module is a template, or may have come with a role since.
func (p *parser) callAgain(task *Task, env template.Env) error {
	c := task.Call
	evaluated, err := env.Eval(c.name)
	if err != nil {
		return err
	}
	name, pos := value.Text(evaluated), c.written.Key.Pos
	if directives[shortName(name)] != nil {
		return diag.Errorf(pos, "%s must be written out in the task", name)
	}
	task.Call = &Call{name: name}
	p.call(task, yamlfile.Pair{Key: &yamlfile.Node{Pos: pos, Scalar: name, Text: name}, Value: c.written.Value}, c.extra)
	return p.err()
}
