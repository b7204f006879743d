// Package value defines playbook values and gives them Python's meaning.
//
// A value is nil, bool, int, float64, string, []any or *Dict. One read from a user's
// file may also hold a *Template or a *Numeral. A plain string is never evaluated, which is
// what keeps text from a host from becoming code.
package value

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/runner/internal/diag"
)

// MaxValues is the most keys and values in one YAML or JSON text. It is listed in docs/limits.md.
const MaxValues = 7_500_000

// ErrTooManyValues is what a text past MaxValues has.
var ErrTooManyValues = errors.New("more than 7,500,000 keys and values")

// Template is text from a user's file that still has to be evaluated.
type Template struct {
	Source string
	Pos    diag.Pos
	Native bool // tagged !expr: expr's own syntax, without braces
	// Decrypt is set for a !vault value, whose Source is the ciphertext. What it gives is plain text.
	Decrypt func() (string, error)
}

// Trust marks text that the user wrote as a template, if it looks like one.
func Trust(text string, pos diag.Pos) any {
	if strings.Contains(text, "{{") || strings.Contains(text, "{%") || strings.Contains(text, "{#") {
		return &Template{Source: text, Pos: pos}
	}
	return text
}

// Omit is the value of the variable "omit": the argument or entry that has it is left out.
type Omit struct{}

// Literal reports whether v holds no template at any depth.
func Literal(v any) bool {
	switch v := v.(type) {
	case *Template:
		return false
	case []any:
		return !slices.ContainsFunc(v, func(item any) bool { return !Literal(item) })
	case *Dict:
		for key, item := range v.All() {
			if !Literal(key) || !Literal(item) {
				return false
			}
		}
	}
	return true
}

// TypeName is the name of v's type as Ansible prints it.
func TypeName(v any) string {
	switch Bare(v).(type) {
	case nil:
		return "NoneType"
	case bool:
		return "bool"
	case int:
		return "int"
	case float64:
		return "float"
	case string, *Template:
		return "str"
	case []any:
		return "list"
	case *Dict:
		return "dict"
	}
	return fmt.Sprintf("%T", v)
}

// Bool reads the spellings that Ansible accepts for a boolean argument.
func Bool(v any) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(Text(Bare(v)))) {
	case "true", "yes", "on", "y", "t", "1", "1.0":
		return true, nil
	case "false", "no", "off", "n", "f", "0", "0.0":
		return false, nil
	}
	return false, fmt.Errorf("%s is not true or false", Repr(v))
}

// Equal compares as Python does: 1 equals 1.0, and the order of a dict's keys does not count.
func Equal(a, b any) bool {
	a, b = Bare(a), Bare(b)
	if x, ok := number(a); ok {
		i, aIsInt := a.(int)
		if j, bIsInt := b.(int); aIsInt && bIsInt {
			return i == j
		}
		y, ok := number(b)
		return ok && x == y
	}
	switch a := a.(type) {
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, Equal)
	case *Dict:
		b, ok := b.(*Dict)
		if !ok || a.Len() != b.Len() {
			return false
		}
		for key, item := range a.All() {
			if other, has := b.Get(key); !has || !Equal(item, other) {
				return false
			}
		}
		return true
	}
	return a == b
}

func number(v any) (float64, bool) {
	switch v := v.(type) {
	case int:
		return float64(v), true
	case float64:
		return v, true
	case bool:
		if v {
			return 1, true
		}
		return 0, true
	}
	return 0, false
}
