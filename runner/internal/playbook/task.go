package playbook

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/runner/internal/args"
	"example.com/runner/internal/diag"
	"example.com/runner/internal/template"
	"example.com/runner/internal/value"
	"example.com/runner/internal/yamlfile"
)

func (p *parser) tasks(node *yamlfile.Node, outer Context) []*Task {
	var tasks []*Task
	for _, item := range p.list(node, "tasks") {
		var task *Task
		switch {
		case !p.isMapping(item, "a task"):
		case item.Get("block") != nil || item.Get("rescue") != nil || item.Get("always") != nil:
			task = p.block(item, outer)
		default:
			task = p.task(item, outer)
		}
		if task != nil {
			tasks = append(tasks, task)
		}
	}
	return tasks
}

// handlers keeps the keywords around them but not the conditions and tags, which the task that
// notifies has already passed.
func (p *parser) handlers(node *yamlfile.Node, outer Context) {
	outer.When, outer.Tags, outer.Notify = nil, nil, nil
	Walk(p.tasks(node, outer), func(handler *Task) { p.additions.Handlers = append(p.additions.Handlers, handler) })
}

func (p *parser) block(node *yamlfile.Node, outer Context) *Task {
	task := &Task{Context: outer, Pos: node.Pos, Block: &Block{}}
	later := func(*yamlfile.Node) {}
	p.readAll(p.belowPlay(&task.Context).and(keywords{
		{"name", later}, {"block", later}, {"rescue", later}, {"always", later},
		{"keep_going", func(node *yamlfile.Node) { p.static(node, &outer, &task.Block.KeepGoing) }},
	}), node, "a block")
	if node.Get("block") == nil {
		p.failf(node.Pos, "\"rescue\" and \"always\" need a \"block\" beside them")
	}
	task.Block.Body = p.tasks(node.Get("block"), task.Context)
	task.Block.Rescue = p.tasks(node.Get("rescue"), task.Context)
	task.Block.Always = p.tasks(node.Get("always"), task.Context)
	return task
}

func (p *parser) task(node *yamlfile.Node, outer Context) *Task {
	task := &Task{Context: outer, Pos: node.Pos}
	loop := &Loop{Var: "item"}
	var calls []yamlfile.Pair
	k := p.belowPlay(&task.Context).and(keywords{
		{"name", func(node *yamlfile.Node) {
			task.Name = node.Value()
			p.fail(node.Pos, template.Check(task.Name))
		}},
		{"args", func(*yamlfile.Node) {}},
		{"register", p.variableName(&task.Register)},
		{"until", p.conditions(&task.Until)},
		{"changed_when", p.conditions(&task.ChangedWhen)},
		{"failed_when", p.conditions(&task.FailedWhen)},
		{"retries", setting[int](p, &task.Retries)},
		{"delay", setting[time.Duration](p, &task.Delay)},
		{"async", setting[time.Duration](p, &task.Async)},
		{"poll", setting[time.Duration](p, &task.Poll)},
		{"loop_control", func(node *yamlfile.Node) { p.loopControl(node, loop) }},
		{"loop", p.loopItems(task, loop, "")},
		{"listen", func(node *yamlfile.Node) {
			for _, topic := range oneOrMany(node) {
				task.Listen = append(task.Listen, topic.Text)
			}
		}},
		{"action", func(node *yamlfile.Node) { calls = append(calls, actionCall(node)) }},
		{"local_action", func(node *yamlfile.Node) {
			calls, task.DelegateTo = append(calls, actionCall(node)), &Setting{"localhost", node.Pos}
		}},
	})
	// The many with_ keywords are costly to make, and only a key that is nothing else can mean one.
	if slices.ContainsFunc(node.Pairs, func(pair yamlfile.Pair) bool {
		_, isModule := p.module(pair.Name())
		return !isModule && k.reader(pair.Name()) == nil
	}) {
		for _, lookup := range p.Lookups {
			k = append(k, keyword{"with_" + lookup, p.loopItems(task, loop, lookup)})
		}
	}
	for _, pair := range node.Pairs {
		if lookup, isLoop := strings.CutPrefix(pair.Name(), "with_"); isLoop && slices.Contains(p.Lookups, template.ShortName(lookup)) {
			k = append(k, keyword{pair.Name(), p.loopItems(task, loop, template.ShortName(lookup))})
		}
	}
	calls = append(k.read(node), calls...)
	call, module, ok := p.oneModule(node, calls, k)
	if !ok {
		return nil
	}
	task.Module = module.Name
	task.Args = p.arguments(module, call, node.Get("args"), task.defaultsFor(module.Name))
	switch module.Name {
	case "import_tasks", "import_role":
		return p.expandImport(task, node)
	case IncludeTasks, IncludeRole:
		p.prepareInclude(task, node, call, outer)
	}
	return task
}

// oneModule picks the module among the keys of a task that are no keywords.
func (p *parser) oneModule(node *yamlfile.Node, calls []yamlfile.Pair, k keywords) (call yamlfile.Pair, module Module, ok bool) {
	var unknown []yamlfile.Pair
	for _, pair := range calls {
		found, known := p.module(pair.Name())
		switch {
		case !known:
			unknown = append(unknown, pair)
		case ok:
			p.fail(pair.Key.Pos, diag.Hint(fmt.Errorf("a task runs one module, but this has %q and %q", call.Name(), pair.Name()),
				"start a new task with \"- \", or indent an argument under its module"))
		default:
			call, module, ok = pair, found, true
		}
	}
	for _, pair := range unknown {
		modules := slices.Concat(slices.Collect(maps.Keys(p.Modules)), slices.Collect(maps.Keys(directives)))
		name := pair.Name()
		switch {
		case ok && module.Args.Field(name) != nil:
			p.fail(pair.Key.Pos, diag.Hint(fmt.Errorf("%q is not a keyword of a task", name),
				"it is an argument of %s: indent it under %q", module.Name, call.Name()+":"))
		case ok || unsupported[name] != "" || strings.HasPrefix(name, "with_") ||
			len(unknown) > 1 && diag.Nearest(name, k.names()) != "" && diag.Nearest(name, modules) == "":
			p.unknownKeyword(pair, "a task", k.names())
		case diag.Nearest(shortName(name), modules) != "":
			p.fail(pair.Key.Pos, diag.Suggest(fmt.Errorf("unknown module %q", name), shortName(name), modules))
		default:
			p.fail(pair.Key.Pos, diag.Hint(fmt.Errorf("unknown module %q", name),
				"only runner's own modules run, not Python ones; \"runner doc\" lists them"))
		}
	}
	if len(calls) == 0 {
		p.fail(node.Pos, diag.Hint(errors.New("the task names no module"), "add one, such as \"command: uptime\""))
	}
	return call, module, ok
}

func (p *parser) module(name string) (Module, bool) {
	name = shortName(name)
	if structType, ok := directives[name]; ok {
		return Module{name, args.For(structType)}, true
	}
	module, ok := p.Modules[name]
	return module, ok
}

func shortName(name string) string {
	return strings.TrimPrefix(strings.TrimPrefix(name, "ansible.builtin."), "ansible.legacy.")
}

// actionCall rewrites "action: copy src=a" and "action: {module: copy, src: a}" as "copy: ...".
func actionCall(node *yamlfile.Node) yamlfile.Pair {
	if node.Kind == yamlfile.Map && node.Get("module") != nil {
		rest := *node
		rest.Pairs = slices.DeleteFunc(slices.Clone(node.Pairs), func(pair yamlfile.Pair) bool { return pair.Name() == "module" })
		return yamlfile.Pair{Key: node.Get("module"), Value: &rest}
	}
	name, rest, _ := strings.Cut(strings.TrimSpace(node.Text), " ")
	return yamlfile.Pair{Key: textNode(name, node), Value: textNode(rest, node)}
}

// textNode is a part of the scalar from, as much a template as that was.
func textNode(text string, from *yamlfile.Node) *yamlfile.Node {
	node := &yamlfile.Node{Pos: from.Pos, Scalar: text, Text: text}
	if !value.Literal(from.Scalar) {
		node.Scalar = value.Trust(text, from.Pos)
	}
	return node
}

func (p *parser) loopItems(task *Task, loop *Loop, lookup string) func(*yamlfile.Node) {
	return func(node *yamlfile.Node) {
		if task.Loop != nil {
			p.failf(node.Pos, "a task has one loop; this is its second")
		}
		task.Loop, loop.Lookup, loop.Items = loop, lookup, Setting{node.Value(), node.Pos}
		p.fail(node.Pos, template.Check(loop.Items.Value))
		if lookup == "" && node.Kind != yamlfile.List && value.Literal(loop.Items.Value) {
			p.fail(node.Pos, NotAList(loop.Items.Value))
		}
	}
}

// NotAList is the error for a loop over something else.
func NotAList(v any) error {
	return diag.Hint(fmt.Errorf("loop needs a list, found %s", value.TypeName(v)),
		"write a variable as \"{{ name }}\", and a mapping as \"{{ name | dict2items }}\"")
}

func (p *parser) loopControl(node *yamlfile.Node, loop *Loop) {
	if p.isMapping(node, "loop_control's settings") {
		p.readAll(keywords{
			{"loop_var", p.variableName(&loop.Var)},
			{"index_var", p.variableName(&loop.IndexVar)},
			{"label", setting[any](p, &loop.Label)},
			{"pause", setting[time.Duration](p, &loop.Pause)},
			{"extended", setting[bool](p, &loop.Extended)},
			{"extended_allitems", setting[bool](p, &loop.AllItems)},
			{"break_when", p.conditions(&loop.BreakWhen)},
		}, node, "loop_control")
	}
}
