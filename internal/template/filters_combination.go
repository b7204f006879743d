package template

import "slices"

var combinationFilters = table{
	"zip(*, **)": func(c *call) any {
		c.keywords("strict")
		lists := operands(c)
		lengths := mapped(lists, func(l []any) int { return len(l) })
		if c.flag("strict") && slices.Min(lengths) != slices.Max(lengths) {
			fail("the lists are not of one length")
		}
		return zip(lists, slices.Min(lengths), nil)
	},
	"zip_longest(*, **)": func(c *call) any {
		c.keywords("fillvalue")
		lists := operands(c)
		return zip(lists, slices.Max(mapped(lists, func(l []any) int { return len(l) })), c.arg("fillvalue"))
	},
	"product(*, **)": func(c *call) any {
		c.keywords("repeat")
		lists := slices.Repeat(operands(c), checkNesting(positive(c.argOr("repeat", 1))))
		return arrange(c, lists, func([]int, int) bool { return true })
	},
	"permutations(r?)": func(c *call) any {
		return arrange(c, drawn(c), func(picked []int, next int) bool { return !slices.Contains(picked, next) })
	},
	"combinations(r)": func(c *call) any {
		return arrange(c, drawn(c), func(picked []int, next int) bool { return len(picked) == 0 || next > picked[len(picked)-1] })
	},
}

func operands(c *call) [][]any {
	checkNesting(len(c.rest))
	return mapped(append([]any{c.input}, c.rest...), rawItems)
}

// drawn is the input, as many times over as the argument r says.
func drawn(c *call) [][]any {
	all := rawItems(c.input)
	return slices.Repeat([][]any{all}, checkNesting(max(c.intOr("r", len(all)), 0)))
}

func zip(lists [][]any, count int, fill any) *list {
	rows, budget := &list{}, exporter{}
	for i := range count {
		budget.count(len(lists)*itemSize, 0)
		rows.raw = append(rows.raw, newTuple(mapped(lists, func(l []any) any {
			if i < len(l) {
				return l[i]
			}
			return fill
		})...))
	}
	return rows
}

// arrange lists the ways to pick one item from each list, where each pick is allowed after those before it.
func arrange(c *call, lists [][]any, allowed func(picked []int, next int) bool) *list {
	rows, budget := &list{}, exporter{}
	var extend func(picked []int)
	extend = func(picked []int) {
		c.run.step()
		if len(picked) < len(lists) {
			for next := range lists[len(picked)] {
				if allowed(picked, next) {
					extend(append(picked, next))
				}
			}
			return
		}
		budget.count((len(lists)+1)*itemSize, 0)
		row := make([]any, len(lists))
		for i, pick := range picked {
			row[i] = lists[i][pick]
		}
		rows.raw = append(rows.raw, newTuple(row...))
		checkItems(len(rows.raw))
	}
	extend(nil)
	return rows
}
