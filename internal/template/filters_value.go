package template

import (
	"errors"
	"slices"
	"strings"

	"example.com/runner/internal/diag"
)

var valueFilters = table{
	"~default|d(default_value?, boolean?)": func(c *call) any {
		if isUndefined(c.input) || c.flag("boolean") && !truthy(c.input) {
			return c.argOr("default_value", "")
		}
		return c.input
	},
	"~mandatory(msg?)": func(c *call) any {
		u, missing := c.input.(*undefined)
		if !missing {
			return c.input
		}
		err := errors.New(c.stringOr("msg", u.cause))
		if u.known != nil {
			err = diag.Suggest(err, u.name, u.known())
		}
		panic(err)
	},
	"~ternary(true_val, false_val, none_val?)": func(c *call) any {
		switch {
		case c.input == nil && c.arg("none_val") != nil:
			return c.arg("none_val")
		case truthy(c.input):
			return c.arg("true_val")
		}
		return c.arg("false_val")
	},
	"~type_debug": func(c *call) any { return typeName(c.input) },
	"string|safe": func(c *call) any { return text(c.input) },
	"bool": func(c *call) any {
		if s, ok := c.input.(string); ok {
			return slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(s))
		}
		return equal(c.input, 1)
	},
	"attr(name)": func(c *call) any {
		name := toString(c.arg("name"))
		if _, isDict := c.input.(*dict); isDict && dictMethods[name] == nil {
			return c.undefined("object of type 'dict' has no attribute '%s'", name)
		}
		return c.method(c.input, name)
	},
}
