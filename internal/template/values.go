package template

import (
	"slices"
	"time"
	"unicode/utf8"

	"example.com/runner/internal/value"
)

// While a template runs, a value is nil, bool, int, float64, string, value.Omit, time.Time,
// time.Duration, or a pointer to one of list, dict, object, function, loop, undefined and value.Numeral.
// Lists and dicts are the rendering's own shallow copies, so changing one changes no variable.

// object has attributes and nothing else: a namespace or a cycler.
type object struct {
	kind       string
	attributes *dict
}

const namespaceKind = "namespace"

type function struct {
	name string
	call func(f *frame, args arguments) any
}

// rawItems lists what a for loop would go through, in a new slice whose items may be lazy.
func rawItems(v any) []any {
	var all []any
	switch v := defined(v).(type) {
	case *list:
		return slices.Clone(v.all())
	case *dict:
		for key := range v.entries().All() {
			all = append(all, key)
		}
	case string:
		checkItems(utf8.RuneCountInString(v))
		for _, c := range v {
			all = append(all, string(c))
		}
	default:
		fail("expected a list, not %s", typeName(v))
	}
	return all
}

func items(v any) []any {
	all := rawItems(v)
	for i := range all {
		all[i] = force(all[i])
	}
	return all
}

func length(v any) int {
	switch v := defined(v).(type) {
	case *list:
		return v.len()
	case *dict:
		return v.len()
	case string:
		return utf8.RuneCountInString(v)
	}
	fail("a value of type %s has no length", typeName(v))
	return 0
}

func truthy(v any) bool {
	switch v := value.Bare(defined(v)).(type) {
	case nil:
		return false
	case bool:
		return v
	case int:
		return v != 0
	case float64:
		return v != 0
	case string:
		return v != ""
	case time.Duration:
		return v != 0
	case *list, *dict:
		return length(v) > 0
	}
	return true
}

func typeName(v any) string {
	switch v := v.(type) {
	case *list:
		if v.tuple {
			return "tuple"
		}
		return "list"
	case *dict:
		return "dict"
	case *object:
		return v.kind
	case *function:
		return "function"
	case *loop:
		return "loop"
	case *undefined:
		return "UndefinedMarker"
	case value.Omit:
		return "omit"
	case time.Time:
		return "datetime"
	case time.Duration:
		return "timedelta"
	}
	return value.TypeName(v)
}
