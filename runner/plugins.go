package runner

import (
	"errors"
	"fmt"
	"slices"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/template"
	"example.com/runner/internal/value"
	"example.com/runner/runner/internal/bridge"
)

// plugin finds a filter, test or lookup that is not built in. It gives nil if there is none.
func (s *scope) plugin(kind, name string) template.Plugin {
	catalog := s.run.loader.Catalog
	if has, _ := catalog.HasPlugin(bridge.Kind(kind), name); !has {
		return nil
	}
	return func(env template.Env, args []any, options *value.Dict) (any, error) {
		if err := s.item.stray(); err != nil {
			return nil, err
		}
		on := true
		if raw, set := s.declared(bridgeSwitch); set {
			plain := env
			plain.Plugins = nil // or the switch could ask about itself for ever
			v, err := plain.Eval(raw)
			if err == nil && v != nil {
				on, err = value.Bool(v)
			}
			if err != nil {
				return nil, prefixed(bridgeSwitch, err)
			}
		}
		if !on {
			return nil, fmt.Errorf("it is a Python plugin, which %s turns off", bridgeSwitch)
		}
		call := bridge.PluginCall{Kind: bridge.Kind(kind), Name: name, Args: args, Options: options, Variables: pluginVariables{env}}
		if s.play != nil {
			call.Dir = s.play.Dir
		}
		return catalog.CallPlugin(call)
	}
}

// pluginVariables evaluates only what a plugin reads.
type pluginVariables struct{ env template.Env }

func (v pluginVariables) Names() []string { return v.env.Scope.Names() }

func (v pluginVariables) Get(name string) (any, bool, error) {
	raw, set := v.env.Scope.Lookup(name)
	if !set {
		return nil, false, nil
	}
	evaluated, err := v.env.Eval(raw)
	return evaluated, true, err
}

// unsupplied leaves out the problems that are about a filter, test or lookup which a plugin supplies.
func (r *run) unsupplied(lists ...[]error) (problems []error) {
	for _, problem := range diag.Split(errors.Join(slices.Concat(lists...)...)) {
		if supplied, explained := r.loader.Supplied(problem); !supplied {
			problems = append(problems, explained)
		}
	}
	return problems
}
