package template

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/factname"
	"example.com/runner/internal/value"
)

// Usage collects what templates use, without evaluating them.
type Usage struct {
	// Lookups are the ones that exist.
	Lookups map[string]Lookup

	Reads []Read
	// Words are the attribute names and string literals, any of which may name a host's variable.
	Words []string
	// Given are the names that template_vars hands to a template file.
	Given []string
	// Files are what the template lookup renders, and what a template includes.
	Files []FileRead
	// Problems would fail an evaluation that reached them.
	Problems []error
}

// Read is a use of a variable. It is Optional if the template expects that it may be undefined.
type Read struct {
	Name     string
	Pos      diag.Pos
	Optional bool
}

// FileRead is a use of a template file. Name holds "*" for each part that is computed.
type FileRead struct {
	Name string
	Pos  diag.Pos
}

// AddValue adds the templates in v.
func (u *Usage) AddValue(v any) {
	switch v := v.(type) {
	case *value.Template:
		u.add(valueUnit(v), v.Pos, false)
	case []any:
		for _, item := range v {
			u.AddValue(item)
		}
	case *value.Dict:
		for key, item := range v.All() {
			u.AddValue(key)
			u.AddValue(item)
		}
	}
}

// AddCondition adds what Condition takes.
func (u *Usage) AddCondition(condition any, pos diag.Pos) {
	if source, pos, err := conditionUnit(condition, pos); err == nil {
		u.add(source, pos, false)
	}
}

// AddFile adds what RenderFile takes.
func (u *Usage) AddFile(path, source string, options FileOptions) {
	u.add(unit{source: source, form: templateFile, options: options}, diag.Pos{File: path}, false)
}

func (u *Usage) add(source unit, pos diag.Pos, optional bool) {
	u.Problems = append(u.Problems, diag.Split(source.check(pos))...)
	code := source.compile()
	if code.err != nil {
		return
	}
	w := &usageWalk{Usage: u, place: &frame{code: code, form: source.form, pos: pos}, locals: map[string]bool{}}
	if code.native != nil {
		for _, name := range code.native.variables {
			u.Reads = append(u.Reads, Read{name, pos, optional})
		}
	}
	if code.result != nil {
		w.node(code.result.tree, optional)
	}
	w.statements(code.body)
}

// usageWalk takes a name for a local from its first assignment on, whatever block that was in.
type usageWalk struct {
	*Usage
	place  *frame
	locals map[string]bool
}

func (w *usageWalk) expressions(all ...*expression) {
	for _, e := range all {
		if e != nil {
			w.node(e.tree, false)
		}
	}
}

func (w *usageWalk) bind(targets ...*node) {
	for _, target := range targets {
		if target.kind == nameNode {
			w.locals[target.name] = true
		} else if target.kind != attributeNode {
			w.bind(target.args...)
		}
	}
}

func (w *usageWalk) statements(body []statement) {
	for _, s := range body {
		switch s := s.(type) {
		case *printStatement:
			w.expressions(s.value)
		case *ifStatement:
			for _, b := range s.branches {
				w.expressions(b.condition)
				w.statements(b.body)
			}
			w.statements(s.otherwise)
		case *forStatement:
			w.expressions(s.items)
			w.bind(s.target)
			w.locals["loop"] = true
			w.expressions(s.condition)
			w.statements(slices.Concat(s.body, s.otherwise))
		case *filterStatement:
			w.statements(s.body)
			w.expressions(s.value)
		case *setStatement:
			w.statements(s.body)
			w.expressions(s.value)
			w.bind(s.target)
		case *withStatement:
			w.expressions(s.values...)
			w.bind(s.targets...)
			w.statements(s.body)
		case *macroStatement:
			w.macro(s)
		case *callStatement:
			w.macro(s.caller)
			w.expressions(s.call)
		case *doStatement:
			w.expressions(s.value)
		case *blockStatement:
			w.locals["super"], w.locals["self"] = true, true
			w.statements(s.body)
		case *includeStatement:
			w.reference(s.reference)
		case *extendsStatement:
			w.reference(s.reference)
		case *importStatement:
			w.reference(s.reference)
			for _, name := range append([]string{s.alias}, s.as...) {
				w.locals[name] = true
			}
		}
	}
}

// reference notes another file, which may read this one's locals.
func (w *usageWalk) reference(r reference) {
	w.expressions(r.name)
	w.Files = append(w.Files, FileRead{nodeShape(r.name.tree), w.place.position(r.at)})
	w.Given = slices.AppendSeq(w.Given, maps.Keys(w.locals))
}

func (w *usageWalk) macro(m *macroStatement) {
	for _, name := range []string{m.name, "varargs", "kwargs", "caller", callerLocal} {
		w.locals[name] = true
	}
	for _, param := range m.params {
		w.expressions(param.fallback)
		w.locals[param.name] = true
	}
	w.statements(m.body)
}

var expectsUndefined = []string{"default", "d", "mandatory", "defined", "undefined"}

func (w *usageWalk) node(n *node, optional bool) {
	w.fact(n, optional)
	switch n.kind {
	case nameNode:
		if !w.locals[n.name] && globals[n.name] == nil {
			w.Reads = append(w.Reads, Read{n.name, w.place.position(n.at), optional})
		}
	case attributeNode:
		w.Words = append(w.Words, n.name)
	case constantNode:
		if word, ok := n.value.(string); ok {
			w.Words = append(w.Words, word)
		}
	case embeddedNode:
		w.add(unit{source: n.value.(string)}, w.place.position(n.at), optional)
	case callNode:
		w.lookup(n)
	case methodNode:
		w.method(n)
	case filterNode, testNode:
		w.keywords(n)
		if slices.Contains(expectsUndefined, shortName(n.name)) {
			// A fallback is read only if the input is undefined, so it is optional too.
			optional = true
		}
	}
	for _, arg := range n.args {
		w.node(arg, optional)
	}
}

// fact takes ansible_facts.x and ansible_facts['x'] for reads of ansible_x.
func (w *usageWalk) fact(n *node, optional bool) {
	if n.kind != attributeNode && n.kind != indexNode || n.args[0].kind != nameNode || n.args[0].name != "ansible_facts" {
		return
	}
	if p := asPath(n); p != nil {
		if key, isText := p.steps[0].key.(string); isText {
			w.Reads = append(w.Reads, Read{factname.Variable(key), w.place.position(n.at), optional})
		}
	}
}

func (w *usageWalk) problem(n *node, err error) {
	w.Problems = append(w.Problems, diag.At(w.place.position(n.at), err))
}

func (w *usageWalk) keywords(n *node) {
	plugin, err := findPlugin(n.kind, n.name)
	if err != nil || plugin.options {
		return
	}
	for _, label := range n.labels {
		if strings.Trim(label, "*") != "" && !slices.Contains(plugin.params, label) {
			w.problem(n, diag.Suggest(fmt.Errorf("%s: unknown argument '%s'", plugin.name, label), label, plugin.params))
		}
	}
}

func (w *usageWalk) method(n *node) {
	if holder := n.args[0]; holder.kind == nameNode && w.locals[holder.name] {
		return // it may be a cycler, or hold a macro
	}
	var known []string
	for _, sample := range []any{"", 0, &list{}, &dict{}, time.Time{}, time.Duration(0)} {
		if methodsOf(sample)[n.name] != nil {
			return
		}
		known = slices.AppendSeq(known, maps.Keys(methodsOf(sample)))
	}
	w.problem(n, diag.Suggest(fmt.Errorf("unknown method '%s'", n.name), n.name, known))
}

func (w *usageWalk) lookup(n *node) {
	if callee := n.args[0]; callee.kind != nameNode || !slices.Contains([]string{"lookup", "query", "q"}, callee.name) || len(n.args) < 2 {
		return
	}
	name, literal := n.args[1].value.(string)
	if !literal || n.args[1].kind != constantNode {
		return
	}
	if w.Lookups[shortName(name)] == nil {
		w.problem(n, unknownPlugin("lookup", name, slices.Collect(maps.Keys(w.Lookups))))
	}
	if shortName(name) != "template" {
		return
	}
	// A lookup with delimiters of its own cannot be read with the usual ones.
	usual := !slices.ContainsFunc(n.labels, func(label string) bool { return strings.HasSuffix(label, "_string") })
	for i, arg := range n.args[2:] {
		switch label := n.labels[i+1]; {
		case label == "" && usual:
			w.Files = append(w.Files, FileRead{nodeShape(arg), w.place.position(arg.at)})
		case label == "template_vars" && arg.kind == dictNode:
			for j := 0; j < len(arg.args); j += 2 {
				w.Given = append(w.Given, nodeShape(arg.args[j]))
			}
		case label == "template_vars":
			w.Given = append(w.Given, arg.labels...)
		}
	}
}

// Shape is the text that v evaluates to, with "*" for each part that is computed.
func Shape(v any) string {
	t, ok := v.(*value.Template)
	if !ok {
		return value.Text(v)
	}
	var shape strings.Builder
	for _, s := range valueUnit(t).compile().body {
		switch s := s.(type) {
		case literalText:
			shape.WriteString(s.text.(string))
		case *printStatement:
			shape.WriteString(nodeShape(s.value.tree))
		default:
			shape.WriteString("*")
		}
	}
	if shape.Len() == 0 {
		return "*"
	}
	return shape.String()
}

func nodeShape(n *node) string {
	switch {
	case n.kind == constantNode:
		return value.Text(n.value)
	case n.kind == embeddedNode:
		return Shape(&value.Template{Source: n.value.(string)})
	case n.kind == binaryNode && (n.name == "~" || n.name == "+"):
		return nodeShape(n.args[0]) + nodeShape(n.args[1])
	}
	return "*"
}
