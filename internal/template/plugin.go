package template

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
)

// Plugin is a filter, test or lookup that is not built in. A filter's or a test's input is its first argument.
type Plugin func(env Env, args []any, options *value.Dict) (any, error)

// Unknown is the error for a "filter", "test" or "lookup" that is not built in.
type Unknown struct {
	Kind, Name string
	// Misspelt says that it is one slip from one that is.
	Misspelt bool
}

func (u *Unknown) Error() string { return fmt.Sprintf("unknown %s '%s'", u.Kind, u.Name) }

func unknownPlugin(kind, name string, known []string) error {
	return diag.Suggest(&Unknown{kind, name, diag.Typo(shortName(name), known) != ""}, shortName(name), known)
}

// IsBuiltIn reports whether there is a "filter" or a "test" of that name.
func IsBuiltIn(kind, name string) bool {
	_, err := findPlugin(nodeKind(kind), name)
	return err == nil
}

func (e Env) outside(kind, name string) Plugin {
	if e.Plugins == nil {
		return nil
	}
	return e.Plugins(kind, name)
}

// plugin finds a filter or a test, built in or not.
func (f *frame) plugin(kind nodeKind, name string) *builtin {
	known := filters
	if kind == testNode {
		known = tests
	}
	if b := known[shortName(name)]; b != nil {
		return b
	}
	plugin := f.outside(string(kind), name)
	if plugin == nil {
		return must(findPlugin(kind, name))
	}
	return &builtin{name: name, rest: true, options: true, run: func(c *call) any {
		args, options := plain(newList(append([]any{c.input}, c.rest...))).([]any), plain(&dict{own: *c.options}).(*value.Dict)
		started := time.Now()
		result, err := plugin(c.Env, args, options)
		c.run.deadline = c.run.deadline.Add(time.Since(started)) // as for a lookup, waiting does not count
		return c.data(must(result, err))
	}}
}

// FindLookup finds a lookup, built in or not.
func (e Env) FindLookup(name string) (Lookup, error) {
	if lookup := e.Lookups[shortName(name)]; lookup != nil {
		return lookup, nil
	}
	plugin := e.outside("lookup", name)
	if plugin == nil {
		return nil, unknownPlugin("lookup", name, slices.Collect(maps.Keys(e.Lookups)))
	}
	return func(env Env, terms []any, options *value.Dict) ([]any, error) {
		result, err := plugin(env, terms, options)
		if found, isList := result.([]any); isList || result == nil {
			return found, err
		}
		return []any{result}, err
	}, nil
}
