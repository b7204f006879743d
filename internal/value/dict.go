package value

import (
	"iter"
	"maps"
	"slices"
)

// Dict is a mapping that keeps its keys in the order they were added. Keys are scalars, and a
// Numeral is found by its number. A nil *Dict reads as empty.
type Dict struct {
	entries []entry
	// index has the place of each key. Most dicts are small, and have none.
	index        map[any]int
	templateKeys int
}

type entry struct{ key, value any }

// maxUnindexed is the most entries that are quicker to go through than to index.
const maxUnindexed = 8

// NewDict builds a dict from keys and values in turn.
func NewDict(pairs ...any) *Dict {
	d := &Dict{}
	d.Grow(len(pairs) / 2)
	for i := 0; i+1 < len(pairs); i += 2 {
		d.Set(pairs[i], pairs[i+1])
	}
	return d
}

// Grow makes room for n more entries.
func (d *Dict) Grow(n int) { d.entries = slices.Grow(d.entries, n) }

// Len is the number of entries.
func (d *Dict) Len() int {
	if d == nil {
		return 0
	}
	return len(d.entries)
}

// HasTemplateKey reports whether a key has still to be evaluated.
func (d *Dict) HasTemplateKey() bool { return d != nil && d.templateKeys > 0 }

func (d *Dict) find(key any) (int, bool) {
	if _, unhashable := key.([]any); unhashable || d == nil {
		return 0, false
	}
	if key = Bare(key); d.index != nil {
		i, found := d.index[key]
		return i, found
	}
	name, isText := key.(string)
	for i := range d.entries {
		if other, ok := d.entries[i].key.(string); ok == isText && (ok && other == name || !ok && Bare(d.entries[i].key) == key) {
			return i, true
		}
	}
	return 0, false
}

// Get returns the value of key and whether there is one.
func (d *Dict) Get(key any) (any, bool) {
	if d == nil {
		return nil, false
	}
	if i, found := d.find(key); found {
		return d.entries[i].value, true
	}
	return nil, false
}

// Set adds or replaces an entry. A replaced key keeps its place.
func (d *Dict) Set(key, v any) {
	if i, found := d.find(key); found {
		d.entries[i].value = v
		return
	}
	if _, is := key.(*Template); is {
		d.templateKeys++
	}
	d.entries = append(d.entries, entry{key, v})
	d.indexFrom(len(d.entries) - 1)
}

func (d *Dict) indexFrom(first int) {
	if len(d.entries) <= maxUnindexed {
		d.index = nil
		return
	}
	if d.index == nil {
		d.index, first = make(map[any]int, cap(d.entries)), 0
	}
	for i := first; i < len(d.entries); i++ {
		d.index[Bare(d.entries[i].key)] = i
	}
}

// Delete removes key, if it is there.
func (d *Dict) Delete(key any) {
	i, found := d.find(key)
	if !found {
		return
	}
	if _, is := key.(*Template); is {
		d.templateKeys--
	}
	delete(d.index, Bare(key))
	d.entries = slices.Concat(d.entries[:i], d.entries[i+1:]) // a copy, since All may be going through them
	d.indexFrom(i)
}

// Update sets every entry of other in d.
func (d *Dict) Update(other *Dict) {
	if d.Len() == 0 && other.Len() > 0 {
		*d = *other.Clone()
		return
	}
	for key, v := range other.All() {
		d.Set(key, v)
	}
}

// Keys returns the keys in order, as text.
func (d *Dict) Keys() []string {
	names := make([]string, 0, d.Len())
	for key := range d.All() {
		names = append(names, Text(key))
	}
	return names
}

// All yields the entries in order.
func (d *Dict) All() iter.Seq2[any, any] {
	return func(yield func(any, any) bool) {
		if d == nil {
			return
		}
		for _, e := range d.entries {
			if !yield(e.key, e.value) {
				return
			}
		}
	}
}

// Clone copies the top level.
func (d *Dict) Clone() *Dict {
	if d == nil {
		return &Dict{}
	}
	return &Dict{slices.Clone(d.entries), maps.Clone(d.index), d.templateKeys}
}

// Map is a copy of d in which convert has replaced each value.
func (d *Dict) Map(convert func(key, v any) any) *Dict {
	mapped := d.Clone()
	for i, e := range mapped.entries {
		mapped.entries[i].value = convert(e.key, e.value)
	}
	return mapped
}

// Copy gives v with lists and dicts of its own at every depth.
func Copy(v any) any {
	switch v := v.(type) {
	case *Dict:
		return v.Map(func(_, item any) any { return Copy(item) })
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = Copy(item)
		}
		return items
	}
	return v
}
