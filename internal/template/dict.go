package template

import "example.com/runner/internal/value"

// dict copies entries from a stored dict or a Scope as they are read, and all of them only when it must.
type dict struct {
	own    value.Dict // each value may be lazy
	from   *lazy
	unread bool // from has entries that own lacks
	origin *origin
}

func newDict(pairs ...any) *dict {
	d := &dict{}
	d.own.Grow(len(pairs) / 2)
	for i := 0; i < len(pairs); i += 2 {
		d.set(pairs[i], pairs[i+1])
	}
	return d
}

func dictKey(key any) any {
	switch key := defined(key).(type) {
	case nil, bool, int, float64, string, *value.Numeral:
		return key
	}
	fail("a %s cannot be the key of a dict", typeName(key))
	return nil
}

// entry finds a key's value without evaluating it.
func (d *dict) entry(key any) (any, bool) {
	if f, ok := value.Bare(key).(float64); ok && f == float64(int(f)) {
		if v, found := d.entry(int(f)); found {
			return v, true
		}
	}
	v, found := d.own.Get(key)
	if found || !d.unread {
		return v, found
	}
	switch stored := d.from.stored.(type) {
	case Scope:
		if name, ok := key.(string); ok {
			v, found = stored.Lookup(name)
		}
	case *value.Dict:
		if v, found = stored.Get(key); !found && stored.HasTemplateKey() {
			return d.entries().Get(key)
		}
	}
	if found {
		v = d.keep(key, v)
	}
	return v, found
}

// keep gives the dict's own entry for a stored one, which it makes the first time.
func (d *dict) keep(key, stored any) any {
	v, known := d.own.Get(key)
	if !known {
		v = d.origin.postpone(stored, d.from, key)
		d.own.Set(key, v)
	}
	return v
}

// literalKeys is the stored dict that an unread one stands for, unless that has templates among its keys.
func (d *dict) literalKeys() *value.Dict {
	if !d.unread {
		return nil
	}
	if stored, ok := d.from.stored.(*value.Dict); ok && !stored.HasTemplateKey() {
		return stored
	}
	return nil
}

func (d *dict) len() int {
	if stored := d.literalKeys(); stored != nil {
		return stored.Len()
	}
	return d.entries().Len()
}

func (d *dict) get(key any) (any, bool) {
	v, found := d.entry(key)
	return force(v), found
}

func (d *dict) set(key, v any) { d.entries().Set(dictKey(key), v) }

// entries returns all of them, in order. The values may be lazy.
func (d *dict) entries() *value.Dict {
	if !d.unread {
		return &d.own
	}
	running := func(key, stored any) any {
		if v, read := d.own.Get(key); read {
			return v
		}
		return d.origin.postpone(stored, d.from, key)
	}
	if stored := d.literalKeys(); stored != nil {
		d.own, d.unread = *stored.Map(running), false
		return &d.own
	}
	var all value.Dict
	add := func(key, stored any) { all.Set(key, running(key, stored)) }
	switch stored := d.from.stored.(type) {
	case Scope:
		for _, name := range stored.Names() {
			add(name, pending{stored})
		}
	case *value.Dict:
		for key, item := range stored.All() {
			add(dictKey(d.origin.adopt(key, d.from, key)), item)
		}
	}
	d.own, d.unread = all, false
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
