package args

import "example.com/runner/internal/value"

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
		if n.IsMode(name) {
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
	if n, ok := v.(*value.Numeral); ok && !n.IsMode(name) {
		return n.Typed, nil
	}
	var err error
	v = value.ReplaceNumerals(v, name, func(name string, n *value.Numeral) any {
		if err == nil && !n.MeansNumber(name) {
			err = n.NeedsQuotes(name)
		}
		return n.Number
	})
	return v, err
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
