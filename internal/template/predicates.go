package template

import (
	"math"
	"slices"

	"example.com/runner/internal/value"
)

// These are Jinja's "tests": what follows "is".

var valueTests = table{
	"~defined":             func(c *call) any { return !isUndefined(c.input) },
	"~undefined":           func(c *call) any { return isUndefined(c.input) },
	"none":                 hasType("NoneType"),
	"boolean":              hasType("bool"),
	"integer":              hasType("int"),
	"float":                hasType("float"),
	"number":               hasType("int", "float", "bool"),
	"string":               hasType("str"),
	"mapping":              hasType("dict"),
	"sequence|iterable":    hasType("str", "list", "tuple", "dict"),
	"callable":             hasType("function"),
	"escaped":              func(*call) any { return false }, // nothing is escaped automatically, so nothing is marked
	"true":                 func(c *call) any { return c.input == true },
	"false":                func(c *call) any { return c.input == false },
	"sameas(other)":        func(c *call) any { return value.Bare(c.input) == value.Bare(c.arg("other")) },
	"eq|equalto|==(other)": comparesAs("=="),
	"ne|!=(other)":         comparesAs("!="),
	"lt|lessthan|<(other)": comparesAs("<"),
	"le|<=(other)":         comparesAs("<="),
	"ge|>=(other)":         comparesAs(">="),
	"in(other)":            comparesAs("in"),

	"gt|greaterthan|>(other)": comparesAs(">"),
	"contains(value)":         func(c *call) any { return c.run.contains(c.input, c.arg("value")) },
	"odd":                     func(c *call) any { return leaves(c.input, 2, 1) },
	"even":                    func(c *call) any { return leaves(c.input, 2, 0) },
	"divisibleby(num)":        func(c *call) any { return leaves(c.input, c.arg("num"), 0) },
	"lower":                   isLower,
	"upper":                   isUpper,
	"nan|isnan": func(c *call) any {
		f, _ := c.input.(float64)
		return math.IsNaN(f)
	},
	"truthy|falsy(convert_bool?)": func(c *call) any {
		answer := truthy(c.input)
		if s, ok := c.input.(string); ok && c.flag("convert_bool") {
			if spelled, err := value.Bool(s); err == nil {
				answer = spelled
			}
		}
		return answer == c.named("truthy")
	},
	"all":                        func(c *call) any { return !slices.ContainsFunc(items(c.input), func(v any) bool { return !truthy(v) }) },
	"any":                        func(c *call) any { return slices.ContainsFunc(items(c.input), truthy) },
	"subset|issubset(other)":     func(c *call) any { return len(c.run.keptIf(false, c.input, c.arg("other"))) == 0 },
	"superset|issuperset(other)": func(c *call) any { return len(c.run.keptIf(false, c.arg("other"), c.input)) == 0 },
	"filter":                     onText(func(name string) bool { return filters[shortName(name)] != nil }),
	"test":                       onText(func(name string) bool { return tests[shortName(name)] != nil }),
}

func hasType(names ...string) func(*call) any {
	return func(c *call) any { return slices.Contains(names, typeName(c.input)) }
}

func comparesAs(operator string) func(*call) any {
	return func(c *call) any { return c.run.compare(operator, c.input, c.arg("other")) }
}

func leaves(v, divisor any, remainder int) bool {
	return equal(arithmetic("%", v, divisor), remainder)
}

var resultTests = table{
	"failed|failure":               func(c *call) any { return resultFlag(c.input, "failed", false) },
	"succeeded|success|successful": func(c *call) any { return !resultFlag(c.input, "failed", false) },
	"skipped|skip":                 func(c *call) any { return resultFlag(c.input, "skipped", false) },
	"unreachable":                  func(c *call) any { return resultFlag(c.input, "unreachable", false) },
	"reachable":                    func(c *call) any { return !resultFlag(c.input, "unreachable", false) },
	"timedout":                     func(c *call) any { return resultFlag(c.input, "timedout", false) },
	"started":                      func(c *call) any { return resultFlag(c.input, "started", true) },
	"finished":                     func(c *call) any { return resultFlag(c.input, "finished", true) },
	"changed|change": func(c *call) any {
		anyItem := false
		if results, ok := c.member(c.input, "results").(*list); ok {
			anyItem = slices.ContainsFunc(items(results), func(item any) bool {
				return typeName(item) == "dict" && resultFlag(item, "changed", false)
			})
		}
		return resultFlag(c.input, "changed", anyItem)
	},
}

func resultFlag(result any, key string, fallback bool) bool {
	d, ok := result.(*dict)
	if !ok {
		fail("expected a task's registered result, not %s", typeName(result))
	}
	if v, found := d.get(key); found {
		return truthy(v)
	}
	return fallback
}
