package template

import (
	"fmt"
	"slices"
	"strings"

	"example.com/runner/internal/value"
)

var listFilters = table{
	"length|count": func(c *call) any { return length(c.input) },
	"list":         func(c *call) any { return newList(mapped(rawItems(c.input), defined)) },
	"first":        func(c *call) any { return itemAt(c, 0) },
	"last":         func(c *call) any { return itemAt(c, -1) },
	"reverse": func(c *call) any {
		if s, ok := c.input.(string); ok {
			return reversed(s)
		}
		return newList(sliceOf(rawItems(c.input), nil, nil, -1))
	},
	"join(d?, attribute?)": func(c *call) any { return join(attributes(c), text(c.argOr("d", "")), text) },
	"sum(attribute?, start?)": func(c *call) any {
		total := c.argOr("start", 0)
		for _, item := range attributes(c) {
			c.run.step()
			total = c.run.charge(arithmetic("+", total, item))
		}
		return total
	},
	"sort(reverse?, case_sensitive?, attribute?)": func(c *call) any {
		return newList(sortedBy(items(c.input), sortKey(c), c.flag("reverse")))
	},
	"min|max(case_sensitive?, attribute?)": func(c *call) any {
		sorted := sortedBy(items(c.input), sortKey(c), c.named("max"))
		if len(sorted) == 0 {
			return c.undefined("there is no %s of an empty list", c.builtin.name)
		}
		return sorted[0]
	},
	"unique(case_sensitive?, attribute?)":           func(c *call) any { return newList(distinct(items(c.input), sortKey(c))) },
	"groupby(attribute, default?, case_sensitive?)": groupBy,
	"flatten(levels?, skip_nulls?)": func(c *call) any {
		f := flattener{skipNulls: truthy(c.argOr("skip_nulls", true))}
		f.add(c.input, c.intOr("levels", -1), 0)
		return newList(f.flat)
	},
	"batch(linecount, fill_with?)": batch,
	"slice(slices, fill_with?)":    columns,
	"union(b)":                     func(c *call) any { return newList(distinct(append(items(c.input), items(c.arg("b"))...), c.run.solid)) },
	"intersect(b)":                 func(c *call) any { return newList(c.run.keptIf(true, c.input, c.arg("b"))) },
	"difference(b)":                func(c *call) any { return newList(c.run.keptIf(false, c.input, c.arg("b"))) },
	"symmetric_difference(b)": func(c *call) any {
		return newList(append(c.run.keptIf(false, c.input, c.arg("b")), c.run.keptIf(false, c.arg("b"), c.input)...))
	},
}

func mapped[From, To any](from []From, convert func(From) To) []To {
	to := make([]To, len(from))
	for i, v := range from {
		to[i] = convert(v)
	}
	return to
}

func itemAt(c *call, index int) any {
	holder := c.input
	switch holder.(type) {
	case string, *list:
	default:
		holder = newList(rawItems(holder))
	}
	if v, found := entryOf(holder, index); found {
		return v
	}
	return c.undefined("there is no %s item of an empty list", c.builtin.name)
}

// attributeOf gives the part of item that the arguments attribute and default pick.
func attributeOf(c *call, item any) any {
	if c.arg("attribute") == nil {
		return item
	}
	v := c.follow(item, c.arg("attribute"))
	if isUndefined(v) && c.arg("default") != nil {
		return c.arg("default")
	}
	return v
}

func attributes(c *call) []any {
	return mapped(items(c.input), func(item any) any { return attributeOf(c, item) })
}

func sortKey(c *call) func(any) any {
	folded := func(v any) any {
		c.run.step()
		if s, ok := v.(string); ok && !c.flag("case_sensitive") {
			v = strings.ToLower(s)
		}
		var key exporter // all keys are held at once
		key.export(v, 0)
		c.run.spend(key.size)
		return solid(v)
	}
	if paths, _ := c.arg("attribute").(string); strings.Contains(paths, ",") {
		return func(item any) any {
			return mapped(strings.Split(paths, ","), func(path string) any { return folded(c.follow(item, path)) })
		}
	}
	return func(item any) any { return folded(attributeOf(c, item)) }
}

func sortedBy(all []any, key func(any) any, reverse bool) []any {
	keyed := mapped(all, func(item any) [2]any { return [2]any{key(item), item} })
	slices.SortStableFunc(keyed, func(a, b [2]any) int {
		if reverse {
			a, b = b, a
		}
		return order(a[0], b[0])
	})
	return mapped(keyed, func(pair [2]any) any { return pair[1] })
}

// containerKey is a list or dict as the key of a Go map.
type containerKey string

// identity is a Go map key that is the same for equal solid values.
func identity(v any) any {
	part := func(v any) string { return fmt.Sprintf("%T %#[1]v", identity(v)) }
	v = value.Bare(v)
	switch v := v.(type) {
	case bool:
		return toInt(v)
	case float64:
		if v == float64(int(v)) {
			return int(v)
		}
	case []any:
		return containerKey(digest("sha256", "["+strings.Join(mapped(v, part), ",")))
	case *value.Dict:
		var entries []string
		for key, item := range v.All() {
			entries = append(entries, part(key)+":"+part(item))
		}
		slices.Sort(entries)
		return containerKey(digest("sha256", "{"+strings.Join(entries, ",")))
	}
	return v
}

func (r *run) solid(v any) any {
	r.step()
	return solid(v)
}

// memberOf tells whether something is among the items of v.
func (r *run) memberOf(v any) func(any) bool {
	members := map[any]bool{}
	for _, item := range items(v) {
		members[identity(r.solid(item))] = true
	}
	return func(item any) bool { return members[identity(r.solid(item))] }
}

func distinct(all []any, key func(any) any) []any {
	seen := map[any]bool{}
	return slices.DeleteFunc(all, func(item any) bool {
		id := identity(key(item))
		repeated := seen[id]
		seen[id] = true
		return repeated
	})
}

// keptIf lists, once each and in order, the items of a that are in b, or that are not.
func (r *run) keptIf(inside bool, a, b any) []any {
	others := r.memberOf(b)
	return slices.DeleteFunc(distinct(items(a), r.solid), func(item any) bool { return others(item) != inside })
}

func groupBy(c *call) any {
	groups, key := &list{}, sortKey(c)
	var members *list
	for _, item := range sortedBy(items(c.input), key, false) {
		if members == nil || !value.Equal(key(item), key(members.raw[0])) {
			members = &list{}
			groups.raw = append(groups.raw, &list{raw: []any{attributeOf(c, item), members}, tuple: true, fields: []string{"grouper", "list"}})
		}
		members.raw = append(members.raw, item)
	}
	return groups
}

type flattener struct {
	exporter
	flat      []any
	skipNulls bool
}

func (f *flattener) add(from any, levels, depth int) {
	for _, item := range items(from) {
		f.count(itemSize, depth)
		if _, nested := item.(*list); nested && levels != 0 {
			f.add(item, levels-1, depth+1)
		} else if !f.skipNulls || item != nil && item != "None" && item != "null" {
			f.flat = append(f.flat, defined(item))
		}
	}
}

func positive(v any) int {
	if toInt(v) < 1 {
		fail("expected a number above zero")
	}
	return checkItems(toInt(v))
}

func batch(c *call) any {
	rows, width := &list{}, positive(c.arg("linecount"))
	for row := range slices.Chunk(rawItems(c.input), width) {
		for c.arg("fill_with") != nil && len(row) < width {
			row = append(row, c.arg("fill_with"))
		}
		rows.raw = append(rows.raw, newList(row))
	}
	return rows
}

func columns(c *call) any {
	all, count := rawItems(c.input), positive(c.arg("slices"))
	height, taller := len(all)/count, len(all)%count
	result := &list{}
	for i := range count {
		taken := height
		if i < taller {
			taken++
		}
		column := slices.Clone(all[:taken])
		if all = all[taken:]; i >= taller && c.arg("fill_with") != nil {
			column = append(column, c.arg("fill_with"))
		}
		result.raw = append(result.raw, newList(column))
	}
	return result
}
