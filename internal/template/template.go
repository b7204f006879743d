// Package template evaluates Jinja as Ansible 2.20 does, by lowering it to expr programs.
package template

import (
	"errors"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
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
// The evaluator itself handles wantlist and errors.
type Lookup func(env Env, terms []any, options *value.Dict) ([]any, error)

// Env is what an expression can see. Its methods are safe for concurrent use if Scope is.
// They return plain values, with no template or Scope left inside, and errors with positions.
type Env struct {
	Scope   Scope
	Lookups map[string]Lookup // by short name
}

// FileOptions change how a template file is read. The zero value is Ansible's default.
type FileOptions struct {
	KeepBlockNewlines          bool // trim_blocks: false
	StripBlockIndent           bool // lstrip_blocks: true
	VariableStart, VariableEnd string
	BlockStart, BlockEnd       string
	CommentStart, CommentEnd   string
}

var errNoEvaluator = errors.New("the evaluator has not landed")

// Eval evaluates every template in v, dict keys included. Entries whose value is omit are
// dropped; v as a whole may give value.Omit.
func (e Env) Eval(v any) (any, error) { return nil, errNoEvaluator }

// Expression evaluates source written without braces.
func (e Env) Expression(source string, pos diag.Pos) (any, error) { return nil, errNoEvaluator }

// Condition evaluates one entry of when, until or assert: a bool, an expression without braces
// that the user wrote, or a *value.Template. The answer must be a boolean.
func (e Env) Condition(condition any, pos diag.Pos) (bool, error) { return false, errNoEvaluator }

// RenderFile renders the text of a template file.
func (e Env) RenderFile(path, source string, options FileOptions) (string, error) {
	return "", errNoEvaluator
}

// Check finds syntax errors and unknown filters and tests in v's templates without evaluating them.
func Check(v any) error { return nil }

// CheckCondition is Check for what Condition takes.
func CheckCondition(condition any, pos diag.Pos) error { return nil }

// IsUndefined reports whether err is about an undefined variable, attribute or index.
func IsUndefined(err error) bool { return false }
