package template

import (
	"slices"
)

// communityFilters are from the collection community.general.
var communityFilters = table{
	"json_query(expr)": queryJSON,
	"dict": func(c *call) any {
		c.given = map[string]any{"pairs": c.input}
		return update(&dict{}, c)
	},
	"dict_kv(key)": func(c *call) any { return newDict(c.arg("key"), c.input) },
	"counter": func(c *call) any {
		counts := &dict{}
		for _, item := range items(c.input) {
			before, _ := counts.get(dictKey(item))
			count, _ := before.(int)
			counts.set(item, count+1)
		}
		return counts
	},
	"version_sort(reverse?)": func(c *call) any {
		versions := items(c.input)
		slices.SortStableFunc(versions, func(a, b any) int {
			if c.flag("reverse") {
				a, b = b, a
			}
			return compareVersions("loose", toString(a), toString(b))
		})
		return newList(versions)
	},
	"lists_mergeby(*, **)": func(c *call) any {
		if len(c.rest) == 0 {
			fail("needs the key to merge by")
		}
		m, last := newMerger(c), len(c.rest)-1
		all, merged := flattener{}, &dict{}
		all.add(newList(append([]any{c.input}, c.rest[:last]...)), -1, 0)
		for _, item := range all.flat {
			if key, has := toDict(item).get(c.rest[last]); has {
				earlier, _ := merged.get(dictKey(key))
				if earlier == nil {
					earlier = &dict{}
				}
				merged.set(key, m.merge(toDict(earlier), toDict(item), 0))
			}
		}
		return newList(sortedBy(members(merged), func(item any) any { return solid(required(item, c.rest[last])) }, false))
	},
}
