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
	"example.com/runner/runner/internal/bridge"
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
	outer.When, outer.Tags, outer.Notify, outer.Conditional = nil, nil, nil, true
	Walk(p.tasks(node, outer), func(handler *Task) { p.additions.Handlers = append(p.additions.Handlers, handler) })
}

func (p *parser) block(node *yamlfile.Node, outer Context) *Task {
	task := &Task{Context: outer, Pos: node.Pos, Block: &Block{}}
	later, before := func(*yamlfile.Node) {}, len(p.problems)
	p.readAll(p.belowPlay(&task.Context).and(keywords{
		{"name", later}, {"block", later}, {"rescue", later}, {"always", later},
		{"keep_going", func(node *yamlfile.Node) { p.static(node, &outer, &task.Block.KeepGoing) }},
	}), node, "a block")
	for _, pair := range node.Pairs {
		for i := before; i < len(p.problems) && unsupported[pair.Name()] != ""; i++ {
			if pos, _ := diag.PosOf(p.problems[i]); pos == pair.Key.Pos {
				p.problems[i] = refusal{p.problems[i]}
			}
		}
	}
	p.excuse(task, before)
	if node.Get("block") == nil {
		p.failf(node.Pos, "\"rescue\" and \"always\" need a \"block\" beside them")
	}
	task.Block.Body = p.tasks(node.Get("block"), task.Context)
	task.Block.Rescue = p.tasks(node.Get("rescue"), task.Context)
	task.Block.Always = p.tasks(node.Get("always"), task.Context)
	if task.Call != nil {
		return p.refusedBlock(task)
	}
	return task
}

func (p *parser) task(node *yamlfile.Node, outer Context) *Task {
	task := &Task{Context: outer, Pos: node.Pos}
	loop, before := &Loop{Var: "item"}, len(p.problems)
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
		if lookup, isLoop := strings.CutPrefix(pair.Name(), "with_"); isLoop && p.hasLookup(lookup) {
			k = append(k, keyword{pair.Name(), p.loopItems(task, loop, template.ShortName(lookup))})
		}
	}
	calls = append(k.read(node), calls...)
	call, ok := p.oneModule(task, node, calls, k)
	if !ok {
		return nil
	}
	p.call(task, call, node.Get("args"))
	if task.Module != "import_tasks" && task.Module != "import_role" {
		p.excuse(task, before)
	}
	switch task.Module {
	case "import_tasks", "import_role":
		return p.expandImport(task, node)
	case IncludeTasks, IncludeRole:
		p.prepareInclude(task, node, call, outer)
		task.Include.Conditional = task.Conditional || len(task.When) > len(task.Include.When)
	}
	return task
}

func (p *parser) hasLookup(name string) bool {
	if slices.Contains(p.Lookups, template.ShortName(name)) {
		return true
	}
	has, _ := p.Catalog.HasPlugin(bridge.Lookup, name)
	return has
}

// oneModule picks the module among the keys of a task that are no keywords.
func (p *parser) oneModule(task *Task, node *yamlfile.Node, calls []yamlfile.Pair, k keywords) (call yamlfile.Pair, ok bool) {
	if len(calls) == 0 {
		p.fail(node.Pos, diag.Hint(errors.New("the task names no module"), "add one, such as \"command: uptime\""))
		return call, false
	}
	chosen, best := 0, -1
	for i, pair := range calls {
		if len(calls) == 1 && unsupported[pair.Name()] == "" && !strings.HasPrefix(pair.Name(), "with_") {
			return pair, true
		}
		if likelihood := p.likelihood(task, pair, k); likelihood > best {
			chosen, best = i, likelihood
		}
	}
	call, ok = calls[chosen], best > 0
	module, builtIn := p.module(call.Name())
	for i, pair := range calls {
		name, before := pair.Name(), len(p.problems)
		_, isModule := p.module(name)
		switch lookup, isLoop := strings.CutPrefix(name, "with_"); {
		case ok && i == chosen:
		case isModule:
			p.fail(pair.Key.Pos, diag.Hint(fmt.Errorf("a task runs one module, but this has %q and %q", call.Name(), name),
				"start a new task with \"- \", or indent an argument under its module"))
		case builtIn && module.Args.Field(name) != nil:
			p.fail(pair.Key.Pos, diag.Hint(fmt.Errorf("%q is not a keyword of a task", name),
				"it is an argument of %s: indent it under %q", module.Name, call.Name()+":"))
		default:
			p.unknownKeyword(pair, "a task", k.names())
			if ok && (unsupported[name] != "" || isLoop && diag.Typo(lookup, p.Lookups) == "") {
				p.problems[before] = refusal{p.problems[before]}
			}
		}
	}
	return call, ok
}

// likelihood ranks a key as the task's module. At 0 it is more likely a keyword.
func (p *parser) likelihood(task *Task, pair yamlfile.Pair, k keywords) int {
	name := pair.Name()
	if _, builtIn := p.module(name); builtIn || !value.Literal(pair.Key.Scalar) {
		return 3
	}
	if unsupported[name] != "" || strings.HasPrefix(name, "with_") {
		return 0
	}
	if _, err := p.Catalog.Module(name, p.site(&task.Context, true)); err == nil || strings.Contains(name, ".") {
		return 2
	}
	if diag.Nearest(name, k.names()) != "" && diag.Nearest(name, slices.Collect(maps.Keys(p.Modules))) == "" {
		return 0
	}
	return 1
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
	end := 0
	if words := args.Words(node.Text); len(words) > 0 {
		end = words[0].End
	}
	return yamlfile.Pair{Key: textNode(strings.TrimSpace(node.Text[:end]), node), Value: textNode(strings.TrimSpace(node.Text[end:]), node)}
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
