// Package template evaluates Jinja as Ansible 2.20 does, by lowering it to expr programs.
package template

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
	"example.com/runner/internal/vault"
)

// Scope supplies variables. Their values may hold templates, which are evaluated when read.
//
// A value may itself be a Scope (hostvars, and each host in it), or hold one in a dict. It then
// acts as a dict whose entries are found when read, and their templates see that scope's variables.
type Scope interface {
	Lookup(name string) (any, bool)
	Names() []string
}

// Lookup is a lookup plugin. It gets evaluated terms and options, and returns a list.
// The evaluator itself handles wantlist and errors. To evaluate in another scope, a plugin
// sets Scope in its copy of env: a new Env would not notice endless recursion.
type Lookup func(env Env, terms []any, options *value.Dict) ([]any, error)

// Env is what an expression can see. Its methods are safe for concurrent use if Scope is.
// They return plain values, with no template or Scope left inside, and errors with positions.
// A value may share its lists and dicts with a variable, so the caller must not change it.
type Env struct {
	Scope   Scope
	Lookups map[string]Lookup    // by short name
	Warn    func(message string) // gets what a lookup with errors='warn' passed over; may be nil
	// Plugins finds a "filter", "test" or "lookup" that is not built in, or gives nil. It may be nil.
	Plugins func(kind, name string) Plugin
	// Templates finds the file of an include, import or extends. A miss is an fs.ErrNotExist.
	Templates func(name string) (path, source string, err error)
	Vault     *vault.Keyring // may be nil

	run *run // set in the Env that a lookup gets, so that what it evaluates shares the caller's limits
}

// FileOptions change how a template file is read. The zero value is Ansible's default.
type FileOptions struct {
	KeepBlockNewlines          bool // trim_blocks: false
	StripBlockIndent           bool // lstrip_blocks: true
	VariableStart, VariableEnd string
	BlockStart, BlockEnd       string
	CommentStart, CommentEnd   string
}

// Eval evaluates every template in v, dict keys included. Entries whose value is omit are
// dropped; v as a whole may give value.Omit.
func (e Env) Eval(v any) (any, error) {
	if isPlain(v) {
		return v, nil
	}
	return e.evaluate(diag.Pos{}, func(o *origin) any { return o.postpone(v, nil, nil) })
}

// Expression evaluates source written without braces.
func (e Env) Expression(source string, pos diag.Pos) (any, error) {
	return e.evaluate(pos, func(o *origin) any { return o.render(unit{source: source, form: bareExpression}, pos) })
}

// Condition evaluates one entry of when, until or assert: a bool, an expression without braces
// that the user wrote, or a *value.Template. The answer must be a boolean.
func (e Env) Condition(condition any, pos diag.Pos) (bool, error) {
	if answer, ok := condition.(bool); ok {
		return answer, nil
	}
	u, pos, err := conditionUnit(condition, pos)
	if err != nil {
		return false, err
	}
	result, err := e.evaluate(pos, func(o *origin) any { return o.render(u, pos) })
	answer, ok := result.(bool)
	if err != nil || ok {
		return answer, err
	}
	return false, diag.Hint(
		diag.Errorf(pos, "the condition %q gave a value of type %s, not true or false", strings.TrimSpace(u.source), typeName(result)),
		`compare it with something, or add "| bool" (for yes and no) or "is truthy" (for not empty)`)
}

func conditionUnit(condition any, pos diag.Pos) (unit, diag.Pos, error) {
	switch condition := condition.(type) {
	case string:
		return unit{source: condition, form: bareExpression}, pos, nil
	case *value.Template:
		u := valueUnit(condition)
		if start := strings.TrimSpace(u.source); u.form == yamlValue && !strings.HasPrefix(start, "{{") && !strings.HasPrefix(start, "{%") {
			u.form = conditionWithTemplates
		}
		if condition.Pos.File != "" {
			pos = condition.Pos
		}
		return u, pos, nil
	}
	return unit{}, pos, diag.Errorf(pos, "a condition must be an expression, true or false, not %s", value.TypeName(condition))
}

// RenderFile renders the text of a template file.
func (e Env) RenderFile(path, source string, options FileOptions) (string, error) {
	pos := diag.Pos{File: path}
	result, err := e.evaluate(pos, func(o *origin) any {
		return o.render(unit{source: source, form: templateFile, options: options}, pos)
	})
	rendered, _ := result.(string)
	return rendered, err
}

func (e Env) evaluate(pos diag.Pos, compute func(*origin) any) (result any, err error) {
	if e.run == nil {
		e.run = newRun()
	}
	err = catch(func() { result = plain(compute(&origin{e})) })
	if u := bareUndefined(err); u != nil {
		err = u.explain()
	}
	return result, diag.At(pos, err)
}

// isPlain reports whether evaluating v would give v.
func isPlain(v any) bool {
	switch v := v.(type) {
	case nil, bool, int, float64, string, *value.Numeral:
		return true
	case []any:
		return !slices.ContainsFunc(v, func(item any) bool { return !isPlain(item) })
	case *value.Dict:
		for key, item := range v.All() {
			if !isPlain(key) || !isPlain(item) {
				return false
			}
		}
		return true
	}
	return false
}

// Check finds syntax errors and unknown filters and tests in v's templates without evaluating them.
func Check(v any) error {
	var found []error
	note := func(v any) { found = append(found, diag.Split(Check(v))...) }
	switch v := v.(type) {
	case *value.Template:
		return valueUnit(v).check(v.Pos)
	case []any:
		for _, item := range v {
			note(item)
		}
	case *value.Dict:
		for key, item := range v.All() {
			note(key)
			note(item)
		}
	}
	return errors.Join(found...)
}

// CheckCondition is Check for what Condition takes.
func CheckCondition(condition any, pos diag.Pos) error {
	if _, ok := condition.(bool); ok {
		return nil
	}
	u, pos, err := conditionUnit(condition, pos)
	if err != nil {
		return err
	}
	return u.check(pos)
}

// IsUndefined reports whether err is about an undefined variable, attribute or index.
func IsUndefined(err error) bool {
	_, ok := errors.AsType[*undefined](err)
	return ok
}

// Undefined is the error for a variable that scope lacks. When a lookup returns it, the
// expression goes on with an undefined value, which default can replace.
func Undefined(name string, scope Scope) error {
	return (&undefined{cause: fmt.Sprintf("'%s' is undefined", name), name: name, known: scope.Names}).explain()
}

// Only is a Scope that has nothing but these variables.
type Only struct{ *value.Dict }

// Lookup implements Scope.
func (o Only) Lookup(name string) (any, bool) { return o.Get(name) }

// Names implements Scope.
func (o Only) Names() []string { return o.Keys() }
