// Package argspec checks values against a role's argument_specs.
package argspec

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"example.com/runner/internal/args"
	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
)

// Option describes one argument.
type Option struct {
	Type     string      `yaml:"type" default:"str" doc:"str, int, float, bool, list, dict, path, raw, json, bytes or bits."`
	Required bool        `yaml:"required" doc:"It must be given."`
	Default  any         `yaml:"default" numerals:"keep" doc:"For the reader; it sets no variable."`
	Choices  any         `yaml:"choices" numerals:"keep" doc:"The values that it may have."`
	Elements string      `yaml:"elements" doc:"The type of a list's items."`
	Aliases  []string    `yaml:"aliases" doc:"Other names."`
	Options  *value.Dict `yaml:"options" numerals:"keep" doc:"What a dict, or each dict of a list, holds."`
	NoLog    bool        `yaml:"no_log" doc:"Mask its value."`

	Exclusive [][]string          `yaml:"mutually_exclusive" doc:"Lists of options of which at most one is given."`
	Together  [][]string          `yaml:"required_together" doc:"Lists of options that are all given or none."`
	OneOf     [][]string          `yaml:"required_one_of" doc:"Lists of options of which at least one is given."`
	If        [][]any             `yaml:"required_if" doc:"Each an option, a value, the options that it then needs, and true if one will do."`
	By        map[string][]string `yaml:"required_by" doc:"The options that an option needs."`

	Remarks *value.Dict `yaml:",inline" numerals:"keep" doc:"Such as description."`
}

// Checker collects what is wrong. Its messages name no value but a refused choice.
type Checker struct {
	// Conceal gets the values of the options that are marked no_log.
	Conceal  func(v any)
	Problems []error
}

func (c *Checker) failf(format string, args ...any) {
	c.Problems = append(c.Problems, fmt.Errorf(format, args...))
}

// Check compares the given arguments with spec. prefix leads their names in messages.
func (c *Checker) Check(prefix string, spec, given *value.Dict) {
	known := spec.Keys()
	for key, description := range spec.All() {
		name, option := value.Text(key), Option{Type: "str"}
		if err := args.Into(description, &option); err != nil {
			c.failf("the spec of %s%s: %w", prefix, name, err)
			continue
		}
		known = append(known, option.Aliases...)
		v, set := given.Get(name)
		for _, alias := range option.Aliases {
			if !set {
				v, set = given.Get(alias)
			}
		}
		if set {
			c.option(prefix+name, option, v)
		} else if option.Required {
			c.failf("%s%s is required", prefix, name)
		}
	}
	for _, name := range given.Keys() {
		if !slices.Contains(known, name) {
			c.Problems = append(c.Problems, diag.Suggest(fmt.Errorf("%s%s is no argument", prefix, name), name, known))
		}
	}
}

func (c *Checker) option(name string, o Option, v any) {
	if o.NoLog {
		c.Conceal(v)
	}
	if v != nil || o.Required || o.Default != nil {
		var ok bool
		if v, ok = c.convert(name, o.Type, v); !ok {
			return
		}
	}
	items, isList := v.([]any)
	if !isList {
		items = []any{v}
	}
	for i, item := range items {
		name, ok := name, true
		if isList {
			name = fmt.Sprintf("%s[%d]", name, i)
		}
		if isList && o.Elements != "" {
			item, ok = c.convert(name, o.Elements, item)
		}
		if ok {
			c.choice(name, o.Choices, item)
		}
		if d, isDict := item.(*value.Dict); isDict && o.Options != nil {
			c.Check(name+".", o.Options, d)
			c.relations(name, o, d)
		}
	}
}

func (c *Checker) choice(name string, choices, v any) {
	allowed, _ := choices.([]any)
	if described, ok := choices.(*value.Dict); ok {
		allowed = value.From(described.Keys()).([]any)
	}
	if allowed != nil && !slices.ContainsFunc(allowed, func(choice any) bool {
		// YAML reads an unquoted yes as true, which is "True" by now.
		meaning, err := value.Bool(choice)
		return value.Equal(choice, v) || err == nil && v == value.Text(meaning)
	}) {
		c.failf("%s is %s, not one of %s", name, value.Repr(v), value.Repr(allowed))
	}
}

func (c *Checker) relations(name string, o Option, given *value.Dict) {
	count := func(names ...string) int {
		return len(slices.DeleteFunc(given.Keys(), func(key string) bool { return !slices.Contains(names, key) }))
	}
	require := func(holds bool, what string, names []string) {
		if !holds {
			c.failf("%s needs %s of %s", name, what, strings.Join(names, ", "))
		}
	}
	for _, names := range o.Exclusive {
		require(count(names...) <= 1, "at most one", names)
	}
	for _, names := range o.Together {
		require(count(names...) == 0 || count(names...) == len(names), "all or none", names)
	}
	for _, names := range o.OneOf {
		require(count(names...) > 0, "one", names)
	}
	for _, key := range slices.Sorted(maps.Keys(o.By)) {
		require(count(key) == 0 || count(o.By[key]...) == len(o.By[key]), "all", o.By[key])
	}
	for _, rule := range o.If {
		var names []string
		if len(rule) < 3 || args.Into(rule[2], &names) != nil {
			c.failf("the spec of %s: required_if takes an option, a value and a list", name)
		} else if v, set := given.Get(rule[0]); set && value.Equal(v, rule[1]) && len(rule) > 3 && rule[3] == true {
			require(count(names...) > 0, "one", names)
		} else if set && value.Equal(v, rule[1]) {
			require(count(names...) == len(names), "all", names)
		}
	}
}

func (c *Checker) convert(name, kind string, v any) (any, bool) {
	convert, known := types[kind]
	if !known {
		c.Problems = append(c.Problems, diag.Suggest(fmt.Errorf("the spec of %s has the unknown type %q", name, kind), kind, slices.Collect(maps.Keys(types))))
		return nil, false
	}
	converted, err := convert(v)
	if err != nil {
		c.failf("%s must be of the type %s, and this %s cannot be read as one", name, kind, value.TypeName(v))
	}
	return converted, err == nil
}

var (
	errType    = errors.New("wrong type")
	sizeSyntax = regexp.MustCompile(`(?i)^\s*\d*\.?\d+\s*([BKMGTPEZY][a-z]*)?\s*$`)
)

var types = map[string]func(v any) (any, error){
	"str": asText, "path": asText, "json": asJSON, "jsonarg": asJSON, "bytes": asSize, "bits": asSize, "dict": asDict,
	"raw":   func(v any) (any, error) { return v, nil },
	"bool":  func(v any) (any, error) { return value.Bool(v) },
	"float": func(v any) (any, error) { return asNumber(v) },
	"int": func(v any) (any, error) {
		n, err := asNumber(v)
		return only(n, err == nil && n == math.Trunc(n))
	},
	"list": func(v any) (any, error) {
		switch v := v.(type) {
		case []any:
			return v, nil
		case nil, *value.Dict:
			return nil, errType
		}
		return value.From(strings.Split(value.Text(v), ",")), nil
	},
}

func only(v any, valid bool) (any, error) {
	if !valid {
		return nil, errType
	}
	return v, nil
}

func asText(v any) (any, error) {
	if v == nil {
		return "", nil
	}
	return value.Text(v), nil
}

func asJSON(v any) (any, error) {
	return only(value.Text(v), slices.Contains([]string{"str", "list", "dict"}, value.TypeName(v)))
}

func asSize(v any) (any, error) { return only(v, sizeSyntax.MatchString(value.Text(v))) }

func asNumber(v any) (n float64, err error) {
	switch v {
	case nil:
		return 0, errType
	case true:
		return 1, nil
	case false:
		return 0, nil
	}
	err = args.Into(v, &n)
	return n, err
}

func asDict(v any) (any, error) {
	var d *value.Dict
	text, isText := v.(string)
	if err := args.Into(v, &d); err == nil || !isText {
		return only(d, d != nil)
	}
	d = &value.Dict{}
	for _, word := range args.Words(strings.ReplaceAll(text, ",", " ")) {
		if word.Name == "" {
			return nil, errType
		}
		d.Set(word.Name, word.Value)
	}
	return only(d, d.Len() > 0)
}
