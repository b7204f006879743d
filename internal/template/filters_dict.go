package template

import (
	"slices"
	"strings"
)

var dictFilters = table{
	"items": func(c *call) any { return newList(toDict(c.input).pairs()) },
	"dictsort(case_sensitive?, by?, reverse?)": func(c *call) any {
		if c.given["attribute"] = 0; c.choice("by", "key", "value") == "value" {
			c.given["attribute"] = 1
		}
		return newList(sortedBy(toDict(c.input).pairs(), sortKey(c), c.flag("reverse")))
	},
	"dict2items(key_name?, value_name?)": func(c *call) any {
		entries := &list{}
		for key, v := range toDict(c.input).entries().All() {
			entries.raw = append(entries.raw, newDict(c.argOr("key_name", "key"), key, c.argOr("value_name", "value"), v))
		}
		return entries
	},
	"items2dict(key_name?, value_name?)": func(c *call) any {
		d := &dict{}
		for _, item := range items(c.input) {
			d.set(force(required(item, c.argOr("key_name", "key"))), required(item, c.argOr("value_name", "value")))
		}
		return d
	},
	"combine(*, **)":                          combine,
	"rekey_on_member(key, duplicates?)":       rekey,
	"subelements(subelements, skip_missing?)": subelements,
}

// required gives an entry of a dict, which may be lazy.
func required(item, key any) any {
	v, found := toDict(item).entry(key)
	if !found {
		fail("an item has no key %s", repr(key))
	}
	return v
}

// members gives a list's items or a dict's values.
func members(v any) []any {
	if d, ok := v.(*dict); ok {
		return mapped(d.pairs(), func(pair any) any { return force(pair.(*list).raw[1]) })
	}
	return items(v)
}

type merger struct {
	exporter
	run       *run
	recursive bool
	lists     string
}

func newMerger(c *call) *merger {
	c.keywords("recursive", "list_merge")
	return &merger{run: c.run, recursive: c.flag("recursive"), lists: c.choice("list_merge", "replace", "keep", "append", "prepend", "append_rp", "prepend_rp")}
}

func combine(c *call) any {
	m := newMerger(c)
	all := flattener{skipNulls: true}
	all.add(newList(append([]any{c.input}, c.rest...)), 1, 0)
	result := &dict{}
	for _, item := range all.flat {
		m.merge(result, toDict(item), 0)
	}
	return result
}

// merge changes low, in which the entries of high win.
func (m *merger) merge(low, high *dict, depth int) *dict {
	if low.len() == 0 {
		m.count(high.len()*itemSize, depth)
		low.entries().Update(high.entries())
		return low
	}
	for key, v := range high.entries().All() {
		m.count(itemSize, depth)
		if old, both := low.entry(key); both && (m.recursive || m.lists != "replace") {
			v = m.mergeEntry(old, force(v), depth)
		}
		low.set(key, v)
	}
	return low
}

func (m *merger) mergeEntry(old, v any, depth int) any {
	switch v := v.(type) {
	case *dict:
		if low, ok := force(old).(*dict); ok && m.recursive {
			return m.merge(low.clone(), v, depth+1)
		}
	case *list:
		if low, ok := force(old).(*list); ok {
			return m.mergeLists(low, v)
		}
	}
	return v
}

func (m *merger) mergeLists(low, high *list) *list {
	kept := rawItems(low)
	way, dropRepeats := strings.CutSuffix(m.lists, "_rp")
	if dropRepeats {
		kept = slices.DeleteFunc(kept, m.run.memberOf(high))
	}
	m.count((len(kept)+high.len())*itemSize, 0)
	switch way {
	case "keep":
		return low
	case "append":
		return newList(slices.Concat(kept, high.all()))
	case "prepend":
		return newList(slices.Concat(high.all(), kept))
	}
	return high
}

func rekey(c *call) any {
	d, overwrite := &dict{}, c.choice("duplicates", "error", "overwrite") == "overwrite"
	for _, item := range members(c.input) {
		key := force(required(item, c.arg("key")))
		if _, taken := d.entry(key); taken && !overwrite {
			fail("two items have the %s %s", text(c.arg("key")), repr(key))
		}
		d.set(key, item)
	}
	return d
}

func subelements(c *call) any {
	path := listed(c.arg("subelements"))
	if dotted, ok := c.arg("subelements").(string); ok {
		path = newList(strings.Split(dotted, ".")).raw
	}
	pairs := &list{}
	for _, item := range members(c.input) {
		v := item
		for _, key := range path {
			if _, found := toDict(v).entry(key); !found && c.flag("skip_missing") {
				v = &list{}
				break
			}
			v = force(required(v, key))
		}
		children, ok := defined(v).(*list)
		if !ok {
			fail("%s holds %s, not a list", repr(c.arg("subelements")), typeName(v))
		}
		checkItems(len(pairs.raw) + children.len())
		for _, child := range children.all() {
			pairs.raw = append(pairs.raw, newTuple(item, child))
		}
	}
	return pairs
}
