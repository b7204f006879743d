package template

import (
	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
)

// lazy is an entry of a list or dict that is copied, or evaluated, when it is first read.
type lazy struct {
	stored any
	origin *origin
	parent *lazy
	key    any
	value  any
	done   bool
}

// pending stands for an entry of a Scope that has not been looked up.
type pending struct{ scope Scope }

// name is the path by which the entry was reached.
func (l *lazy) name() string {
	if l.parent == nil {
		return value.Text(l.key)
	}
	if key, ok := l.key.(string); ok {
		return l.parent.name() + "." + key
	}
	return l.parent.name() + "[" + value.Text(l.key) + "]"
}

// isVariable is false within a task's arguments and the result of a filter or lookup.
func (l *lazy) isVariable() bool {
	if l.parent != nil {
		return l.parent.isVariable()
	}
	return l.key != nil
}

// postpone wraps a stored value, unless it is a scalar.
func (o *origin) postpone(stored any, parent *lazy, key any) any {
	if isScalar(stored) {
		return stored
	}
	return &lazy{stored: stored, origin: o, parent: parent, key: key}
}

func isScalar(stored any) bool {
	switch stored.(type) {
	case nil, bool, int, float64, string, value.Omit, *value.Numeral:
		return true
	}
	return false
}

// adopt turns a stored value into a running one.
func (o *origin) adopt(stored any, parent *lazy, key any) any {
	return force(o.postpone(stored, parent, key))
}

func force(v any) any {
	l, ok := v.(*lazy)
	if !ok {
		return v
	}
	if !l.done {
		l.value, l.done = l.compute(), true
	}
	return l.value
}

func (l *lazy) compute() any {
	switch stored := l.stored.(type) {
	case *value.Template:
		if stored.Decrypt != nil {
			plaintext, err := stored.Decrypt()
			return must(plaintext, diag.At(stored.Pos, err))
		}
		if l.isVariable() {
			defer l.origin.run.read(l)()
		}
		return orUndefined(func() any { return l.origin.render(valueUnit(stored), stored.Pos) })
	case []any:
		return &list{from: l, unread: true}
	case *value.Dict:
		return &dict{from: l, unread: true, origin: l.origin}
	case Scope:
		env := l.origin.Env
		env.Scope = stored
		return &dict{from: l, unread: true, origin: &origin{env}}
	case pending:
		found, _ := stored.scope.Lookup(l.key.(string))
		return l.origin.adopt(found, l.parent, l.key)
	}
	return l.origin.adopt(value.From(l.stored), l.parent, l.key)
}
