package runner

import (
	"fmt"
	"maps"
	"slices"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/template"
	"example.com/runner/internal/value"
	"example.com/runner/runner/internal/lookups"
	"example.com/runner/runner/internal/playbook"
)

// lookupTable is filled by init, because the template lookup leads back to it.
var lookupTable = map[string]template.Lookup{}

func init() {
	for name, lookup := range lookups.All() {
		lookupTable[name] = func(env template.Env, terms []any, options *value.Dict) ([]any, error) {
			switch s := env.Scope.(type) {
			case *scope:
				return lookup(surroundings{s, env}, terms, options)
			case *hostScope:
				return lookup(surroundings{&s.scope, env}, terms, options)
			}
			return nil, fmt.Errorf("the lookup %s cannot be used here", name)
		}
	}
}

func lookupNames() []string { return slices.Sorted(maps.Keys(lookupTable)) }

// surroundings is what a lookup may use of the task that calls it.
type surroundings struct {
	*scope
	// caller knows what is being evaluated, which is how endless recursion is caught.
	caller template.Env
}

func (s surroundings) Env() template.Env { return s.caller }

func (s surroundings) ReadFile(path string) ([]byte, error) {
	s.item.noteSource(path)
	return s.run.Vault.ReadFile(path)
}

func (s surroundings) LoopingModule() string { return s.loopingModule }

func (s surroundings) Dir() string { return s.play.Dir }

func (s surroundings) SearchPath(folder string) []string { return s.searchPath(folder) }

func (s surroundings) Render(path string, vars *value.Dict, options TemplateOptions) (string, error) {
	return s.with(vars).renderFile(s.caller, path, options)
}

func (s surroundings) Passwords() *lookups.Passwords { return &s.run.passwords }

func (s surroundings) Parsed() *lookups.Parsed { return &s.run.parsed }

func (s surroundings) MatchHosts(pattern string) ([]string, error) {
	hosts, _, err := s.run.Inventory.Match(pattern)
	return hosts, err
}

func (s *scope) searchPath(folder string) []string {
	context := s.context
	if context == nil {
		context = &playbook.Context{}
	}
	return context.SearchPath(s.play, folder)
}

func (s *scope) findFile(folder, name string) (string, error) {
	path, err := playbook.Find(name, s.searchPath(folder)...)
	if err != nil {
		return path, err
	}
	return path, s.item.keepSource(path)
}

// withItems runs the lookup of a with_* keyword.
func withItems(s *scope, loop *playbook.Loop) ([]any, error) {
	terms, err := s.env().Eval(loop.Items.Value)
	if loop.Lookup == "first_found" && template.IsUndefined(err) {
		terms, err = definedOnly(s.env(), loop.Items.Value)
	}
	if err != nil {
		return nil, diag.At(loop.Items.Pos, err)
	}
	list, isList := terms.([]any)
	if !isList {
		list = []any{terms}
	}
	var items []any
	lookup, err := s.env().FindLookup(loop.Lookup)
	if err == nil {
		items, err = lookup(s.env(), list, nil)
	}
	if err != nil {
		return nil, diag.At(loop.Items.Pos, fmt.Errorf("with_%s: %w", loop.Lookup, err))
	}
	return items, nil
}

// definedOnly drops the candidates of with_first_found that name a fact which the host lacks.
func definedOnly(env template.Env, v any) (any, error) {
	switch v := v.(type) {
	case []any:
		kept := []any{}
		for _, item := range v {
			if evaluated, err := definedOnly(env, item); err == nil {
				kept = append(kept, evaluated)
			} else if !template.IsUndefined(err) {
				return nil, err
			}
		}
		return kept, nil
	case *value.Dict:
		kept := &value.Dict{}
		for key, item := range v.All() {
			evaluated, err := definedOnly(env, item)
			if err != nil {
				return nil, err
			}
			kept.Set(key, evaluated)
		}
		return kept, nil
	}
	return env.Eval(v)
}
