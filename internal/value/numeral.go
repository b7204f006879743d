package value

import (
	"errors"
	"regexp"
	"strconv"
	"strings"

	"example.com/runner/internal/diag"
)

// Numeral is a number from a user's file that does not print back as it was typed, such as 010, 1.10 or
// 12:30. It is that number wherever a number is wanted, and what was typed wherever text is.
type Numeral struct {
	Number any // an int or a float64
	Typed  string
	Pos    diag.Pos
}

// AsTyped gives a Numeral if v is a number that would lose its spelling, and otherwise v.
func AsTyped(v any, typed string, pos diag.Pos) any {
	switch v.(type) {
	case int, float64:
		if Repr(v) != typed {
			return &Numeral{v, typed, pos}
		}
	}
	return v
}

// Bare gives a Numeral's number, and any other value as it is.
func Bare(v any) any {
	if n, ok := v.(*Numeral); ok {
		return n.Number
	}
	return v
}

// MarshalJSON writes the number, since JSON has no other spellings.
func (n *Numeral) MarshalJSON() ([]byte, error) { return appendJSON(nil, n.Number) }

func (n *Numeral) String() string { return n.Typed }

// IsMode is true under a key such as "defaultMode: 0644", where the octal number is what is meant.
func (n *Numeral) IsMode(key string) bool {
	_, whole := n.Number.(int)
	return whole && strings.HasPrefix(n.Typed, "0") && strings.HasSuffix(strings.ToLower(key), "mode")
}

var (
	// An amount such as 0.50, 10.00, 1.0e+6 or 1_000. 1.50 is not among them, since versions look like that.
	amountForm = regexp.MustCompile(`^-?(0?\.\d+|(0|[1-9]\d*)\.0*|\d\.\d+[eE][-+]\d+|[1-9]\d{0,2}(_\d{3})+)$`)
	textKey    = regexp.MustCompile(`(?i)version|release|tag$|label|name$|id$|pass|token|secret|key$|pin$`)
)

// MeansNumber reports whether it is safe to take the number where either it or text may be meant.
func (n *Numeral) MeansNumber(key string) bool {
	f, isFloat := n.Number.(float64)
	return n.IsMode(key) || isFloat && strconv.FormatFloat(f, 'f', -1, 64) == n.Typed ||
		amountForm.MatchString(n.Typed) && !textKey.MatchString(key)
}

// NeedsQuotes is the error where it is not. It does not show the value, which may be a password.
func (n *Numeral) NeedsQuotes(key string) error {
	what := "this"
	if key != "" {
		what = "the value of " + key
	}
	return diag.Hint(diag.At(n.Pos, errors.New(what+" is read as a number, which would not keep it as it is typed")),
		"quote it to keep it as text, or write the number plainly, as in 8, 1.1 or 1000")
}

// ReplaceNumerals gives v with what replace makes of each Numeral at any depth, and shares the rest.
// name is the key that the Numeral is under. One that is itself a key becomes what was typed.
func ReplaceNumerals(v any, name string, replace func(name string, n *Numeral) any) any {
	keyAsTyped := func(key any) (any, bool) {
		if n, ok := key.(*Numeral); ok {
			return n.Typed, true
		}
		return key, false
	}
	var visit func(name string, v any) (any, bool)
	visit = func(name string, v any) (any, bool) {
		switch v := v.(type) {
		case *Numeral:
			return replace(name, v), true
		case []any, *Dict:
			return Replace(v, keyAsTyped, func(key, item any) (any, bool) {
				if key == nil {
					return visit(name, item)
				}
				return visit(Text(key), item)
			})
		}
		return v, false
	}
	v, _ = visit(name, v)
	return v
}
