package template

import (
	"errors"
	"slices"

	"example.com/runner/internal/diag"
)

type statement interface{ execute(f *frame) }

// literalText holds its string as a value, so that printing it allocates nothing.
type literalText struct{ text any }

func (s literalText) execute(f *frame) { f.print(s.text) }

type printStatement struct{ value *expression }

func (s *printStatement) execute(f *frame) {
	if f.out == f.muted {
		return
	}
	v := f.evaluate(s.value)
	if _, ok := v.(*function); ok {
		plain(v) // refused here, where the position is known
	}
	f.out.add(v)
}

type doStatement struct{ value *expression }

func (s *doStatement) execute(f *frame) { defined(f.evaluate(s.value)) }

type branch struct {
	condition *expression
	body      []statement
}

type ifStatement struct {
	branches  []branch
	otherwise []statement
}

func (s *ifStatement) execute(f *frame) {
	for _, b := range s.branches {
		if truthy(f.evaluate(b.condition)) {
			f.runIn(f.locals, b.body)
			return
		}
	}
	f.runIn(f.locals, s.otherwise)
}

// capture is an expression that may read what a body prints.
type capture struct {
	value *expression
	body  []statement
}

func (c capture) evaluate(f *frame) any {
	f.captured = f.collect(f.inner(), c.body)
	return f.evaluate(c.value)
}

type filterStatement struct{ capture }

func (s *filterStatement) execute(f *frame) { f.print(s.evaluate(f)) }

type setStatement struct {
	target *node
	capture
}

func (s *setStatement) execute(f *frame) { f.assign(f.locals, s.target, s.evaluate(f)) }

func (f *frame) assign(scope *locals, target *node, v any) {
	f.at = target.at
	switch target.kind {
	case nameNode:
		scope.set(target.name, v)
	case attributeNode:
		holder, ok := defined(f.variable(target.args[0].name)).(*object)
		if !ok || holder.kind != namespaceKind {
			panic(diag.Hint(errors.New("set can only change an attribute of a namespace()"),
				"for a dict, write {%% set _ = %s.update({'%s': ...}) %%}", target.args[0].name, target.name))
		}
		holder.attributes.set(target.name, v)
	default:
		parts := items(v)
		if len(parts) != len(target.args) {
			fail("cannot unpack %d values into %d names", len(parts), len(target.args))
		}
		for i, part := range parts {
			f.assign(scope, target.args[i], part)
		}
	}
}

type withStatement struct {
	targets []*node
	values  []*expression
	body    []statement
}

func (s *withStatement) execute(f *frame) {
	scope := f.inner()
	for i, target := range s.targets {
		f.assign(scope, target, f.evaluate(s.values[i]))
	}
	f.runIn(scope, s.body)
}

type parameter struct {
	name     string
	fallback *expression
}

type macroStatement struct {
	name            string
	params          []parameter
	body            []statement
	varargs, kwargs bool
}

func (s *macroStatement) execute(f *frame) { f.locals.set(s.name, s.closure(f)) }

func (s *macroStatement) closure(f *frame) *function {
	outer := f.locals
	return &function{s.name, func(from *frame, args arguments) any {
		scope := &locals{outer: outer}
		call := func() any {
			defer f.run.descend()()
			f.within(scope, func() { s.bind(f, args) })
			return f.collect(scope, s.body)
		}
		if from != f {
			return f.placing(call)
		}
		return call()
	}}
}

func (s *macroStatement) bind(f *frame, args arguments) {
	extra := args.named.Clone()
	if caller, ok := extra.Get("caller"); ok {
		f.locals.set("caller", caller)
		extra.Delete("caller")
	}
	for i, param := range s.params {
		v, named := extra.Get(param.name)
		switch {
		case i < len(args.positional):
			v = args.positional[i]
		case named:
			extra.Delete(param.name)
		case param.fallback != nil:
			v = f.evaluate(param.fallback)
		default:
			v = f.undefined("the macro %s was not given '%s'", s.name, param.name)
		}
		f.locals.set(param.name, v)
	}
	rest := args.positional[min(len(s.params), len(args.positional)):]
	if len(rest) > 0 && !s.varargs {
		fail("the macro %s takes at most %d arguments", s.name, len(s.params))
	}
	if extra.Len() > 0 && !s.kwargs {
		fail("the macro %s does not take '%s'", s.name, extra.Keys()[0])
	}
	if s.varargs || s.kwargs {
		f.locals.set("varargs", newTuple(slices.Clone(rest)...))
		f.locals.set("kwargs", &dict{own: *extra})
	}
}

type callStatement struct {
	call   *expression
	caller *macroStatement
}

func (s *callStatement) execute(f *frame) {
	scope := f.inner()
	scope.set(callerLocal, s.caller.closure(f))
	f.within(scope, func() { f.print(f.evaluate(s.call)) })
}

// callerLocal holds a call block's body. It is no valid name, so that it hides nothing.
const callerLocal = "call block"
