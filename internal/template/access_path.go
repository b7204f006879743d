package template

import "example.com/runner/internal/value"

// accessPath is a variable with the attributes and subscripts after it, as in hostvars[name].ip. It is
// one operation, so that the lists and dicts on the way to a scalar need no copies.
type accessPath struct {
	root  *node
	steps []pathStep
}

type pathStep struct {
	at       int
	key      any
	computed *accessPath // instead of key
}

// asPath gives nil if n is anything else, or has a subscript that is neither a constant nor a path.
func asPath(n *node) *accessPath {
	step := pathStep{at: n.at}
	switch {
	case n.kind == nameNode:
		return &accessPath{root: n}
	case n.kind == attributeNode:
		step.key = n.name
	case n.kind != indexNode:
		return nil
	case n.args[1].kind == constantNode:
		step.key = n.args[1].value
	default:
		if step.computed = asPath(n.args[1]); step.computed == nil {
			return nil
		}
	}
	p := asPath(n.args[0])
	if p != nil {
		p.steps = append(p.steps, step)
	}
	return p
}

func (f *frame) read(p *accessPath) any {
	f.at = p.root.at
	f.run.tick()
	v := f.variable(p.root.name)
	if len(p.steps) == 0 {
		return v
	}
	c := cursor{at: v}
	for i := range p.steps {
		step := &p.steps[i]
		key := step.key
		if step.computed != nil {
			key = f.read(step.computed)
		}
		f.at = step.at
		c.enter(f, key)
	}
	return c.value()
}

// cursor goes down through attributes and subscripts. It stays in the stored values for as long
// as the rendering has no copy of its own there.
type cursor struct {
	at any // a running value
	// passed are the stored entries below it that have been entered.
	passed [4]struct{ key, stored any }
	depth  int
}

func (c *cursor) enter(f *frame, key any) {
	var holder any
	if c.depth == 0 {
		holder = uncopied(c.at, key)
	} else if c.depth < len(c.passed) {
		holder = c.passed[c.depth-1].stored
	}
	stored, found := storedEntry(holder, key)
	if found {
		c.passed[c.depth].key, c.passed[c.depth].stored = key, stored
		c.depth++
	} else if _, asked := holder.(Scope); asked {
		c.at = f.absent(c.settle(), defined(key))
	} else {
		c.at = f.member(c.settle(), key)
	}
}

func (c *cursor) value() any {
	if c.depth > 0 && isScalar(c.passed[c.depth-1].stored) {
		return c.passed[c.depth-1].stored
	}
	return c.settle()
}

// settle makes the copies of what has been passed, and moves to the last.
func (c *cursor) settle() any {
	for _, entry := range c.passed[:c.depth] {
		if d, ok := c.at.(*dict); ok {
			c.at = force(d.keep(entry.key, entry.stored))
		} else {
			c.at = force(c.at.(*list).item(entry.key.(int)))
		}
	}
	c.depth = 0
	return c.at
}

// uncopied is the stored value behind v, if v has nothing of its own for key.
func uncopied(v, key any) any {
	switch v := v.(type) {
	case *dict:
		if _, own := v.own.Get(key); v.unread && !own {
			return v.from.stored
		}
	case *list:
		if v.unread && v.picked == nil {
			return v.from.stored
		}
	}
	return nil
}

// storedEntry finds the plain cases of entryOf in a stored value.
func storedEntry(holder, key any) (any, bool) {
	name, isName := key.(string)
	index, isIndex := key.(int)
	switch holder := holder.(type) {
	case *value.Dict:
		if isName || isIndex {
			return holder.Get(key)
		}
	case []any:
		if isIndex && index >= 0 && index < len(holder) {
			return holder[index], true
		}
	case Scope:
		if isName {
			return holder.Lookup(name)
		}
	}
	return nil, false
}
