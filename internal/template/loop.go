package template

import "slices"

type forStatement struct {
	target           *node
	items, condition *expression
	body, otherwise  []statement
	recursive        bool
}

func (s *forStatement) execute(f *frame) { s.iterate(f, f.locals, f.evaluate(s.items), 0) }

func (s *forStatement) iterate(f *frame, outer *locals, over any, depth int) {
	bound := func(item any) *pass {
		p := &pass{}
		p.locals = locals{values: p.room[:0], outer: outer}
		f.assign(&p.locals, s.target, item)
		return p
	}
	shared := &loopState{items: items(over), depth: depth}
	if s.condition != nil {
		shared.items = slices.DeleteFunc(shared.items, func(item any) (dropped bool) {
			f.within(&bound(item).locals, func() { dropped = !truthy(f.evaluate(s.condition)) })
			return dropped
		})
	}
	if s.recursive {
		shared.recurse = func(over any) any {
			defer f.run.descend()()
			return f.capture(func() { s.iterate(f, outer, over, depth+1) })
		}
	}
	for i, item := range shared.items {
		p := bound(item)
		p.loop = loop{shared, i}
		p.locals.set("loop", &p.loop)
		f.runIn(&p.locals, s.body)
		taken := f.jump
		if f.jump = ""; taken == "break" {
			break
		}
	}
	if len(shared.items) == 0 {
		f.runIn(&locals{outer: outer}, s.otherwise)
	}
}

// pass is what one pass of a for statement needs, in one allocation.
type pass struct {
	locals locals
	room   [2]binding
	loop   loop
}

// jump is break or continue. Statements are passed over until the loop has seen it.
type jump string

func (j jump) execute(f *frame) { f.jump = j }

type loopState struct {
	items    []any
	depth    int
	lastSeen *list // by loop.changed()
	recurse  func(over any) any
}

// loop is the variable of that name in one pass of a for statement.
type loop struct {
	*loopState
	index int
}

var loopAttributes = []string{
	"index", "index0", "revindex", "revindex0", "first", "last", "length", "depth", "depth0", "previtem", "nextitem",
}

func (l *loop) attribute(name string) (any, bool) {
	left := len(l.items) - l.index - 1
	switch {
	case name == "previtem" && l.index > 0:
		return l.items[l.index-1], true
	case name == "nextitem" && left > 0:
		return l.items[l.index+1], true
	}
	values := []any{l.index + 1, l.index, left + 1, left, l.index == 0, left == 0, len(l.items), l.depth + 1, l.depth}
	if i := slices.Index(loopAttributes[:len(values)], name); i >= 0 {
		return values[i], true
	}
	return nil, false
}

var loopMethodTable = table{
	"cycle(*)": func(c *call) any {
		if len(c.rest) == 0 {
			fail("there is nothing to cycle through")
		}
		return c.rest[c.input.(*loop).index%len(c.rest)]
	},
	"changed(*)": func(c *call) any {
		l, seen := c.input.(*loop), newList(c.rest)
		changed := l.lastSeen == nil || !equal(l.lastSeen, seen)
		l.lastSeen = seen
		return changed
	},
}
