package template

import (
	"slices"
	"strings"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
)

// origin is the scope that a stored value came from, in which its templates are evaluated.
type origin struct{ Env }

// frame is one rendering of one template.
type frame struct {
	*origin
	code *compiled
	form form
	pos  diag.Pos
	at   int // the offset of what is being evaluated

	copies   map[string]any // this rendering's own copies of the variables that it has read
	locals   *locals
	out      *output
	captured any
	jump     jump

	// isolated is an imported file's, which sees none of the playbook's variables.
	isolated bool
	// parent is the template that this one extends. From then on nothing is printed to muted.
	parent *frame
	muted  *output
	family *family
}

// locals are the names that set, for, with and macros bind.
type locals struct {
	values []binding
	outer  *locals
}

type binding struct {
	name  string
	value any
}

func (l *locals) find(name string) *binding {
	for i := range l.values {
		if l.values[i].name == name {
			return &l.values[i]
		}
	}
	return nil
}

func (l *locals) set(name string, v any) {
	if known := l.find(name); known != nil {
		known.value = v
	} else {
		l.values = append(l.values, binding{name, v})
	}
}

func (o *origin) render(u unit, pos diag.Pos) any {
	f := o.newFrame(u, pos)
	return f.placing(f.result)
}

func (o *origin) newFrame(u unit, pos diag.Pos) *frame {
	f := &frame{origin: o, code: u.compile(), form: u.form, pos: pos, locals: &locals{}}
	if f.code.err != nil {
		panic(diag.At(f.position(f.code.err.at), f.code.err.error))
	}
	return f
}

// placing gives a failure in compute its place in this frame's source.
func (f *frame) placing(compute func() any) (result any) {
	err := catch(func() {
		defer f.run.descend()()
		result = compute()
	})
	if err != nil {
		panic(placed(f.position(f.at), err))
	}
	return result
}

func (f *frame) result() any {
	switch {
	case f.code.native != nil:
		return f.evaluateNative(f.code.native)
	case f.code.result != nil:
		return f.evaluate(f.code.result)
	}
	result := f.whole()
	rendered, isText := result.(string)
	if !isText && f.form == templateFile {
		return printed(result) // as in Ansible, a lone value that is no text gets no line end
	} else if !isText {
		return result
	}
	// Ansible puts back the line ends at the end of the source, whatever removed them.
	missing := trailing(f.code.source, "\n") - trailing(rendered, f.code.newline)
	return rendered + repeatText(f.code.newline, missing)
}

func trailing(s, suffix string) (count int) {
	for ; suffix != "" && strings.HasSuffix(s, suffix); count++ {
		s = s[:len(s)-len(suffix)]
	}
	return count
}

func (f *frame) variable(name string) any {
	for l := f.locals; l != nil; l = l.outer {
		if known := l.find(name); known != nil {
			return known.value
		}
	}
	if v, ok := f.copies[name]; ok {
		return v
	}
	if stored, ok := f.stored(name); ok {
		v := f.adopt(stored, nil, name)
		if f.copies == nil {
			f.copies = map[string]any{}
		}
		f.copies[name] = v
		return v
	}
	if global, ok := globals[name]; ok {
		return global.bind(nil)
	}
	if name == "omit" {
		return value.Omit{}
	}
	return f.undefinedVariable(name)
}

func (f *frame) stored(name string) (any, bool) {
	if f.Scope == nil || f.isolated {
		return nil, false
	}
	return f.Scope.Lookup(name)
}

func (f *frame) undefinedVariable(name string) *undefined {
	innermost := f.locals
	return f.undefined("'%s' is undefined", name).suggesting(name, func() (names []string) {
		if f.Scope != nil {
			names = slices.Clone(f.Scope.Names())
		}
		for l := innermost; l != nil; l = l.outer {
			names = append(names, mapped(l.values, func(b binding) string { return b.name })...)
		}
		return names
	})
}

// output gathers what a body prints. A single value keeps its type; more become text.
type output struct {
	count int
	first any
	text  textBuilder
}

func (o *output) add(v any) {
	if text, ok := v.(string); ok && o.count > 1 {
		o.text.add(text)
		return
	}
	if v = defined(v); v == nil {
		return
	}
	if o.count++; o.count == 1 {
		o.first = v
		return
	}
	if o.count == 2 {
		o.text.add(printed(o.first))
	}
	o.text.add(printed(v))
}

func (f *frame) print(v any) {
	if f.out != f.muted {
		f.out.add(v)
	}
}

// collect runs body with the given locals, and returns what it printed.
func (f *frame) collect(scope *locals, body []statement) any {
	return f.capture(func() { f.runIn(scope, body) })
}

func (f *frame) capture(do func()) any {
	outer, out := f.out, &output{}
	defer func() { f.out = outer }()
	f.out = out
	do()
	if out.count > 1 {
		return f.run.charge(out.text.String())
	}
	return out.first
}

func (f *frame) within(scope *locals, do func()) {
	defer func(outer *locals) { f.locals = outer }(f.locals)
	f.locals = scope
	do()
}

func (f *frame) runIn(scope *locals, body []statement) {
	f.within(scope, func() {
		f.run.tick()
		for _, s := range body {
			if s.execute(f); f.jump != "" {
				return
			}
		}
	})
}

func (f *frame) inner() *locals { return &locals{outer: f.locals} }
