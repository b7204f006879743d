package args

import (
	"errors"
	"strconv"
	"strings"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
)

// A module never sees a value.Numeral. The type of its argument says whether text or a number is
// wanted. Where it does not, as in a mapping of any shape, the user has to.

// numeric marks a decoder for which a number's spelling means nothing.
type numeric interface{ TakesNumbers() }

// decodeOwn gives a decoder what was typed, or the number if it wants one.
func decodeOwn(v any, out decoder) error {
	if _, is := out.(numeric); is {
		return out.DecodeArg(value.Bare(v))
	}
	err := out.DecodeArg(value.ReplaceNumerals(v, "", func(name string, n *value.Numeral) any {
		if isMode(name, n) {
			return n.Number
		}
		return n.Typed
	}))
	if n, ok := v.(*value.Numeral); ok && err != nil {
		return out.DecodeArg(n.Number)
	}
	return err
}

// untyped gives data of any shape without numerals. One that stands alone is text.
func untyped(v any, name string) (any, error) {
	if n, ok := v.(*value.Numeral); ok && !isMode(name, n) {
		return n.Typed, nil
	}
	var err error
	v = value.ReplaceNumerals(v, name, func(name string, n *value.Numeral) any {
		f, isFloat := n.Number.(float64)
		if err == nil && !isMode(name, n) && (!isFloat || strconv.FormatFloat(f, 'f', -1, 64) != n.Typed) {
			err = needsQuotes(name, n)
		}
		return n.Number
	})
	return v, err
}

// isMode is true of "defaultMode: 0644", where the octal number is what is meant.
func isMode(name string, n *value.Numeral) bool {
	_, whole := n.Number.(int)
	return whole && strings.HasPrefix(n.Typed, "0") && strings.HasSuffix(strings.ToLower(name), "mode")
}

// needsQuotes does not show the value, which may be a password.
func needsQuotes(name string, n *value.Numeral) error {
	what := "this"
	if name != "" {
		what = "the value of " + name
	}
	return diag.Hint(diag.At(n.Pos, errors.New(what+" is read as a number, which would not keep it as it is typed")),
		"quote it to keep it as text, or write the number plainly, as in 8, 1.1 or 1000")
}

// keep takes data of any shape as it is, for the engine's own use. It reports false for any other type.
func keep(v, pointer any) (kept bool, err error) {
	switch out := pointer.(type) {
	case *any:
		*out = v
	case **value.Dict:
		*out, err = mapping(v)
	case *[]any:
		if *out, kept = v.([]any); !kept {
			*out = []any{v}
		}
	default:
		return false, nil
	}
	return true, err
}
