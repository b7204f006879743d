package lookups

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/pyregex"
	"example.com/runner/internal/template"
	"example.com/runner/internal/value"
)

type mergeOptions struct {
	PatternType string   `yaml:"pattern_type" choices:"regex,prefix,suffix"`
	Initial     any      `yaml:"initial_value" numerals:"keep"`
	Override    string   `yaml:"override" choices:"error,warn,ignore" default:"error"`
	Groups      []string `yaml:"groups"`
}

// mergeVariables joins the lists or mappings whose names match, in the order of the names.
func mergeVariables(task Task, pattern string, o mergeOptions) ([]any, error) {
	switch o.PatternType {
	case "prefix":
		pattern = "^" + pyregex.Escape(pattern)
	case "suffix":
		pattern = pyregex.Escape(pattern) + "$"
	}
	scopes, err := o.scopes(task)
	if err != nil {
		return nil, err
	}
	merged, env := o.Initial, task.Env()
	for _, env.Scope = range scopes {
		names, err := matchingNames(env.Scope, pattern)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			raw, _ := env.Scope.Lookup(name.(string))
			v, err := env.Eval(raw)
			if err == nil {
				merged, err = o.merge(merged, v, name.(string), env.Warn)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return []any{merged}, nil
}

func (o mergeOptions) scopes(task Task) (scopes []template.Scope, err error) {
	if len(o.Groups) == 0 {
		return []template.Scope{task.Env().Scope}, nil
	}
	hostvars, found := task.Lookup("hostvars")
	members, err := task.MatchHosts(strings.Join(o.Groups, ","))
	if err != nil || !found {
		return nil, errors.Join(err, errors.New("the groups cannot be read here"))
	}
	for _, name := range hostvars.(template.Scope).Names() {
		if host, _ := hostvars.(template.Scope).Lookup(name); slices.Contains(members, name) {
			scopes = append(scopes, host.(template.Scope))
		}
	}
	return scopes, nil
}

func (o mergeOptions) merge(low, high any, path string, warn func(string)) (any, error) {
	kind, nested := value.TypeName(high), strings.Contains(path, ".")
	switch alike := value.TypeName(low) == kind; {
	case alike && kind == "list":
		return slices.Concat(low.([]any), high.([]any)), nil
	case alike && kind == "dict":
		merged := low.(*value.Dict).Clone()
		for key, v := range high.(*value.Dict).All() {
			if earlier, both := merged.Get(key); both {
				var err error
				if v, err = o.merge(earlier, v, path+"."+value.Text(key), warn); err != nil {
					return nil, err
				}
			}
			merged.Set(key, v)
		}
		return merged, nil
	case !nested && (low != nil || kind != "list" && kind != "dict"):
		return nil, fmt.Errorf("%s is a %s, but the variables must be all lists or all mappings", path, kind)
	case nested && o.Override == "error":
		return nil, diag.Hint(fmt.Errorf("%s is set by an earlier variable too", path), "allow that with override='ignore'")
	case nested && o.Override == "warn" && warn != nil:
		warn(path + " overrides an earlier variable's value")
	}
	return high, nil
}
