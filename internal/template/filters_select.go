package template

import "slices"

// pluginArguments says which argument of a filter names another filter or a test.
var pluginArguments = map[string]struct {
	kind  nodeKind
	index int
}{
	"map": {filterNode, 0}, "select": {testNode, 0}, "reject": {testNode, 0}, "selectattr": {testNode, 1}, "rejectattr": {testNode, 1},
}

// These leave undefined arguments to the filter or test that they call.
var selectionFilters = table{
	"~map(*, **)":                              mapFilter,
	"~select|reject(*, **)":                    selectFilter,
	"~selectattr|rejectattr(attribute, *, **)": selectFilter,
	"extract(container, morekeys?)": func(c *call) any {
		at := cursor{at: c.arg("container")}
		at.enter(c.frame, c.input)
		if c.arg("morekeys") != nil {
			for _, key := range listed(c.arg("morekeys")) {
				at.enter(c.frame, key)
			}
		}
		return at.value()
	},
}

// candidates takes none, like anything else that is false, as an empty list.
func candidates(c *call) []any {
	if !truthy(c.input) {
		return nil
	}
	return items(c.input)
}

// inner is the filter or test that the further arguments name, with the rest of them.
func inner(c *call, kind nodeKind) func(any) any {
	plugin := c.plugin(kind, toString(c.rest[0]))
	return func(item any) any {
		defer c.run.descend()()
		return c.run.charge(plugin.apply(c.frame, item, arguments{c.rest[1:], c.options}))
	}
}

func mapFilter(c *call) any {
	all := candidates(c)
	if len(c.rest) > 0 {
		return newList(mapped(all, inner(c, filterNode)))
	}
	if c.keywords("attribute", "default"); c.arg("attribute") == nil {
		fail("needs the name of a filter, or attribute=")
	}
	return newList(mapped(all, func(item any) any { return attributeOf(c, item) }))
}

func selectFilter(c *call) any {
	all, test := candidates(c), func(v any) any { return v }
	if len(c.rest) > 0 {
		test = inner(c, testNode)
	} else {
		c.keywords()
	}
	rejecting := c.named("reject") || c.named("rejectattr")
	return newList(slices.DeleteFunc(all, func(item any) bool { return truthy(test(attributeOf(c, item))) == rejecting }))
}
