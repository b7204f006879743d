package value

import (
	"iter"
	"maps"
	"slices"
)

// Dict is a mapping that keeps its keys in the order they were added. Keys are scalars.
// A nil *Dict reads as empty.
type Dict struct {
	keys  []any
	items map[any]any
}

// NewDict builds a dict from keys and values in turn.
func NewDict(pairs ...any) *Dict {
	d := &Dict{}
	for i := 0; i+1 < len(pairs); i += 2 {
		d.Set(pairs[i], pairs[i+1])
	}
	return d
}

// Len is the number of entries.
func (d *Dict) Len() int {
	if d == nil {
		return 0
	}
	return len(d.keys)
}

// Get returns the value of key and whether there is one.
func (d *Dict) Get(key any) (any, bool) {
	if _, unhashable := key.([]any); unhashable || d == nil {
		return nil, false
	}
	v, ok := d.items[key]
	return v, ok
}

// Set adds or replaces an entry. A replaced key keeps its place.
func (d *Dict) Set(key, v any) {
	if d.items == nil {
		d.items = map[any]any{}
	}
	if _, has := d.items[key]; !has {
		d.keys = append(d.keys, key)
	}
	d.items[key] = v
}

// Delete removes key, if it is there.
func (d *Dict) Delete(key any) {
	if _, has := d.Get(key); has {
		delete(d.items, key)
		d.keys = slices.DeleteFunc(slices.Clone(d.keys), func(k any) bool { return k == key })
	}
}

// Update sets every entry of other in d.
func (d *Dict) Update(other *Dict) {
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
		for _, key := range d.keys {
			if !yield(key, d.items[key]) {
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
	return &Dict{slices.Clone(d.keys), maps.Clone(d.items)}
}
