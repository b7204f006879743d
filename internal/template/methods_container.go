package template

import "slices"

var listMethodTable = table{
	"append(item)":     changeList(func(c *call, raw []any) []any { return append(raw, c.arg("item")) }),
	"extend(iterable)": changeList(func(c *call, raw []any) []any { return append(raw, rawItems(c.arg("iterable"))...) }),
	"insert(index, item)": changeList(func(c *call, raw []any) []any {
		at, _ := position(toInt(c.arg("index")), len(raw))
		return slices.Insert(raw, min(max(at, 0), len(raw)), c.arg("item"))
	}),
	"remove(item)": changeList(func(c *call, raw []any) []any {
		at := indexOf(c)
		return slices.Delete(raw, at, at+1)
	}),
	"clear":   changeList(func(*call, []any) []any { return nil }),
	"reverse": changeList(func(_ *call, raw []any) []any { return sliceOf(raw, nil, nil, -1) }),
	"sort(reverse?)": changeList(func(c *call, _ []any) []any {
		c.given["case_sensitive"] = true
		return sortedBy(items(c.input), sortKey(c), c.flag("reverse"))
	}),
	"pop(index?)": func(c *call) any {
		l := mutable(c)
		at, inside := position(c.intOr("index", -1), len(l.raw))
		if !inside {
			fail("there is no such item")
		}
		item := force(l.raw[at])
		l.raw = slices.Delete(l.raw, at, at+1)
		return item
	},
	"copy":        func(c *call) any { return newList(rawItems(c.input)) },
	"index(item)": func(c *call) any { return indexOf(c) },
	"count(item)": func(c *call) any {
		return length(c.input) - len(slices.DeleteFunc(rawItems(c.input), c.run.equalTo(c.arg("item"))))
	},
}

func mutable(c *call) *list {
	l := c.input.(*list)
	if l.tuple {
		fail("a tuple cannot be changed")
	}
	l.all()
	return l
}

func changeList(change func(c *call, raw []any) []any) func(*call) any {
	return func(c *call) any {
		l := mutable(c)
		before := len(l.raw)
		l.raw = change(c, l.raw)
		c.run.spend(max(checkItems(len(l.raw))-before, 0) * itemSize)
		return nil
	}
}

func indexOf(c *call) int {
	at := slices.IndexFunc(c.input.(*list).all(), c.run.equalTo(c.arg("item")))
	if at < 0 {
		fail("the item is not in the list")
	}
	return at
}

var dictMethodTable = table{
	"keys":  func(c *call) any { return newList(rawItems(c.input)) },
	"items": func(c *call) any { return newList(toDict(c.input).pairs()) },
	"values": func(c *call) any {
		values := &list{}
		for _, v := range toDict(c.input).entries().All() {
			values.raw = append(values.raw, v)
		}
		return values
	},
	"get(key, default?)": func(c *call) any {
		if v, found := toDict(c.input).get(dictKey(c.arg("key"))); found {
			return v
		}
		return c.arg("default")
	},
	"copy": func(c *call) any { return toDict(c.input).clone() },
	"clear": func(c *call) any {
		*toDict(c.input) = dict{}
		return nil
	},
	"update(pairs?, **)": func(c *call) any {
		update(toDict(c.input), c)
		return nil
	},
	"__setitem__(key, value)": func(c *call) any {
		toDict(c.input).set(c.arg("key"), c.arg("value"))
		return nil
	},
	"setdefault(key, default?)": func(c *call) any {
		d := toDict(c.input)
		if v, found := d.get(c.arg("key")); found {
			return v
		}
		d.set(c.arg("key"), c.arg("default"))
		return c.arg("default")
	},
	"pop(key, default?)": func(c *call) any {
		d := toDict(c.input)
		v, found := d.get(c.arg("key"))
		if !found && !c.has("default") {
			fail("there is no key %s", repr(c.arg("key")))
		} else if !found {
			return c.arg("default")
		}
		d.entries().Delete(c.arg("key"))
		return v
	},
}

// update adds to d the argument pairs, a dict or a list of pairs, and then the keywords.
func update(d *dict, c *call) *dict {
	if other, ok := c.arg("pairs").(*dict); ok {
		d.entries().Update(other.entries())
	} else if c.has("pairs") {
		for _, item := range items(c.arg("pairs")) {
			pair := rawItems(item)
			if len(pair) != 2 {
				fail("expected a key and a value, not %d items", len(pair))
			}
			d.set(force(pair[0]), pair[1])
		}
	}
	d.entries().Update(c.options)
	return d
}
