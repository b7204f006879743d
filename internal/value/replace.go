package value

import "slices"

// Replace gives a list or dict with its keys and items replaced, and reports whether any was. If none
// was, it makes no copy. A list's items have the key nil.
func Replace(v any, newKey func(key any) (any, bool), newItem func(key, item any) (any, bool)) (any, bool) {
	switch old := v.(type) {
	case []any:
		var items []any
		for i, item := range old {
			if item, changed := newItem(nil, item); changed {
				if items == nil {
					items = slices.Clone(old)
				}
				items[i] = item
			}
		}
		if items != nil {
			return items, true
		}
	case *Dict:
		var d *Dict
		for oldKey, oldItem := range old.All() {
			key, keyChanged := newKey(oldKey)
			item, itemChanged := newItem(oldKey, oldItem)
			if d == nil && (keyChanged || itemChanged) {
				d = old.before(oldKey)
			}
			if d != nil {
				d.Set(key, item)
			}
		}
		if d != nil {
			return d, true
		}
	}
	return v, false
}

// before copies the entries that come before a key.
func (d *Dict) before(last any) *Dict {
	earlier := &Dict{}
	for key, item := range d.All() {
		if key == last {
			break
		}
		earlier.Set(key, item)
	}
	return earlier
}
