package template

import (
	"fmt"
	"slices"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
)

// call is one use of a builtin, with its arguments matched to its parameters.
type call struct {
	*frame
	builtin *builtin
	input   any
	given   map[string]any
	rest    []any
	options *value.Dict
}

func (b *builtin) newCall(f *frame, input any, args arguments) *call {
	accept := defined
	if b.undefined {
		accept = func(v any) any { return v }
	}
	c := &call{frame: f, builtin: b, input: accept(input)}
	if len(b.params) > 0 {
		c.given = map[string]any{}
	}
	if b.options {
		c.options = &value.Dict{}
	}
	for i, v := range args.positional {
		switch {
		case i < len(b.params):
			c.given[b.params[i]] = accept(v)
		case b.rest:
			c.rest = append(c.rest, accept(v))
		default:
			fail("takes at most %d arguments, not %d", len(b.params), len(args.positional))
		}
	}
	for key, v := range args.named.All() {
		switch name := key.(string); {
		case c.has(name):
			fail("'%s' is given twice", name)
		case slices.Contains(b.params, name):
			c.given[name] = accept(v)
		case b.options:
			c.options.Set(name, accept(v))
		default:
			panic(diag.Suggest(fmt.Errorf("unknown argument '%s'", name), name, b.params))
		}
	}
	for _, name := range b.params[:b.required] {
		if !c.has(name) {
			fail("the argument '%s' is missing", name)
		}
	}
	return c
}

func (c *call) named(name string) bool { return c.builtin.name == name }

func (c *call) has(param string) bool {
	_, ok := c.given[param]
	return ok
}

func (c *call) arg(param string) any { return c.given[param] }

func (c *call) argOr(param string, fallback any) any {
	if c.has(param) {
		return c.given[param]
	}
	return fallback
}

func (c *call) flag(param string) bool { return truthy(c.given[param]) }

// intOr and stringOr take none as not given.
func (c *call) intOr(param string, fallback int) int {
	if c.given[param] == nil {
		return fallback
	}
	return toInt(c.given[param])
}

func (c *call) stringOr(param, fallback string) string {
	if c.given[param] == nil {
		return fallback
	}
	return toString(c.given[param])
}

// choice reads an argument that is one of some words; the first is the default.
func (c *call) choice(param string, words ...string) string {
	word := c.stringOr(param, words[0])
	if !slices.Contains(words, word) {
		panic(diag.Suggest(fmt.Errorf("%s cannot be '%s'", param, word), word, words))
	}
	return word
}

// keywords makes the further keywords readable as arguments, and refuses any but these.
func (c *call) keywords(known ...string) {
	if c.given == nil {
		c.given = map[string]any{}
	}
	for key, v := range c.options.All() {
		name := key.(string)
		if !slices.Contains(known, name) {
			panic(diag.Suggest(fmt.Errorf("unknown argument '%s'", name), name, known))
		}
		c.given[name] = v
	}
}
