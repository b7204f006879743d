package template

import (
	"slices"
	"time"
	"unicode/utf8"

	"example.com/runner/internal/value"
)

// While a template runs, a value is nil, bool, int, float64, string, value.Omit, time.Time,
// time.Duration, or a pointer to one of list, dict, object, function, loop and undefined.
// Lists and dicts are the rendering's own shallow copies, so changing one changes no variable.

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
	if l.parent == nil || l.parent.key == nil {
		return value.Text(l.key)
	}
	if key, ok := l.key.(string); ok {
		return l.parent.name() + "." + key
	}
	return l.parent.name() + "[" + value.Text(l.key) + "]"
}

// postpone wraps a stored value, unless it is a scalar.
func (o *origin) postpone(stored any, parent *lazy, key any) any {
	switch stored.(type) {
	case nil, bool, int, float64, string, value.Omit:
		return stored
	}
	return &lazy{stored: stored, origin: o, parent: parent, key: key}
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
		if l.key != nil {
			defer l.origin.run.read(l)()
		}
		return orUndefined(func() any { return l.origin.render(valueUnit(stored), stored.Pos) })
	case []any:
		raw := make([]any, len(stored))
		for i, item := range stored {
			raw[i] = l.origin.postpone(item, l, i)
		}
		return &list{raw: raw}
	case *value.Dict:
		return &dict{unread: l, origin: l.origin}
	case Scope:
		env := l.origin.Env
		env.Scope = stored
		return &dict{unread: l, origin: &origin{env}}
	case pending:
		found, _ := stored.scope.Lookup(l.key.(string))
		return l.origin.adopt(found, l.parent, l.key)
	}
	return l.origin.adopt(value.From(l.stored), l.parent, l.key)
}

type list struct {
	raw    []any // each may be lazy
	tuple  bool
	fields []string // names for the items
}

func newList[T any](values []T) *list {
	if raw, ok := any(values).([]any); ok {
		return &list{raw: raw}
	}
	l := &list{raw: make([]any, checkItems(len(values)))}
	for i, v := range values {
		l.raw[i] = v
	}
	return l
}

func newTuple(values ...any) *list { return &list{raw: values, tuple: true} }

// dict copies entries from a stored dict or a Scope as they are read, and all of them only when it must.
type dict struct {
	own    value.Dict // each value may be lazy
	unread *lazy
	origin *origin
}

func newDict(pairs ...any) *dict {
	d := &dict{}
	for i := 0; i < len(pairs); i += 2 {
		d.set(pairs[i], pairs[i+1])
	}
	return d
}

func dictKey(key any) any {
	switch key := defined(key).(type) {
	case nil, bool, int, float64, string:
		return key
	}
	fail("a %s cannot be the key of a dict", typeName(key))
	return nil
}

// entry finds a key's value without evaluating it.
func (d *dict) entry(key any) (any, bool) {
	if f, ok := key.(float64); ok && f == float64(int(f)) {
		if v, found := d.entry(int(f)); found {
			return v, true
		}
	}
	v, found := d.own.Get(key)
	if found || d.unread == nil {
		return v, found
	}
	switch stored := d.unread.stored.(type) {
	case Scope:
		if name, ok := key.(string); ok {
			v, found = stored.Lookup(name)
		}
	case *value.Dict:
		if v, found = stored.Get(key); !found && hasTemplateKey(stored) {
			return d.entries().Get(key)
		}
	}
	if found {
		v = d.origin.postpone(v, d.unread, key)
		d.own.Set(key, v)
	}
	return v, found
}

func hasTemplateKey(d *value.Dict) bool {
	for key := range d.All() {
		if _, is := key.(*value.Template); is {
			return true
		}
	}
	return false
}

func (d *dict) get(key any) (any, bool) {
	v, found := d.entry(key)
	return force(v), found
}

func (d *dict) set(key, v any) { d.entries().Set(dictKey(key), v) }

// entries returns all of them, in order. The values may be lazy.
func (d *dict) entries() *value.Dict {
	if d.unread == nil {
		return &d.own
	}
	var all value.Dict
	add := func(key, stored any) {
		v, read := d.own.Get(key)
		if !read {
			v = d.origin.postpone(stored, d.unread, key)
		}
		all.Set(key, v)
	}
	switch stored := d.unread.stored.(type) {
	case Scope:
		for _, name := range stored.Names() {
			add(name, pending{stored})
		}
	case *value.Dict:
		for key, item := range stored.All() {
			add(dictKey(d.origin.adopt(key, d.unread, key)), item)
		}
	}
	d.own, d.unread = all, nil
	return &d.own
}

func (d *dict) clone() *dict { return &dict{own: *d.entries().Clone()} }

func (d *dict) pairs() []any {
	pairs := make([]any, 0, d.entries().Len())
	for key, v := range d.entries().All() {
		pairs = append(pairs, newTuple(key, v))
	}
	return pairs
}

// object has attributes and nothing else: a namespace or a cycler.
type object struct {
	kind       string
	attributes *dict
}

const namespaceKind = "namespace"

type function struct {
	name string
	call func(f *frame, args arguments) any
}

// rawItems lists what a for loop would go through, in a new slice whose items may be lazy.
func rawItems(v any) []any {
	var all []any
	switch v := defined(v).(type) {
	case *list:
		return slices.Clone(v.raw)
	case *dict:
		for key := range v.entries().All() {
			all = append(all, key)
		}
	case string:
		checkItems(utf8.RuneCountInString(v))
		for _, c := range v {
			all = append(all, string(c))
		}
	default:
		fail("expected a list, not %s", typeName(v))
	}
	return all
}

func items(v any) []any {
	all := rawItems(v)
	for i := range all {
		all[i] = force(all[i])
	}
	return all
}

func length(v any) int {
	switch v := defined(v).(type) {
	case *list:
		return len(v.raw)
	case *dict:
		return v.entries().Len()
	case string:
		return utf8.RuneCountInString(v)
	}
	fail("a value of type %s has no length", typeName(v))
	return 0
}

func truthy(v any) bool {
	switch v := defined(v).(type) {
	case nil:
		return false
	case bool:
		return v
	case int:
		return v != 0
	case float64:
		return v != 0
	case string:
		return v != ""
	case time.Duration:
		return v != 0
	case *list, *dict:
		return length(v) > 0
	}
	return true
}

func typeName(v any) string {
	switch v := v.(type) {
	case *list:
		if v.tuple {
			return "tuple"
		}
		return "list"
	case *dict:
		return "dict"
	case *object:
		return v.kind
	case *function:
		return "function"
	case *loop:
		return "loop"
	case *undefined:
		return "UndefinedMarker"
	case value.Omit:
		return "omit"
	case time.Time:
		return "datetime"
	case time.Duration:
		return "timedelta"
	}
	return value.TypeName(v)
}
