package template

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/runner/internal/value"
)

func (r *run) compare(operator string, a, b any) bool {
	switch operator {
	case "==":
		return equal(a, b)
	case "!=":
		return !equal(a, b)
	case "in":
		return r.contains(b, a)
	case "not in":
		return !r.contains(b, a)
	}
	return holds(operator, order(solid(a), solid(b)))
}

// holds reports whether an operator is true of two things that compare as sign says.
func holds(operator string, sign int) bool {
	if operator == "!=" {
		return sign != 0
	}
	return sign < 0 && operator[0] == '<' || sign > 0 && operator[0] == '>' || sign == 0 && strings.HasSuffix(operator, "=")
}

// solid is v in the form that is compared: a list or dict is evaluated in full.
func solid(v any) any {
	switch v := defined(force(v)).(type) {
	case *list, *dict:
		return plain(v)
	case time.Time:
		return v.UTC()
	default:
		return v
	}
}

func equal(a, b any) bool {
	if x, ok := a.(string); ok {
		if y, ok := b.(string); ok {
			return x == y
		}
	}
	a, b = defined(a), defined(b)
	if isContainer(a) != isContainer(b) || isContainer(a) && length(a) != length(b) {
		return false // without evaluating any entry
	}
	return value.Equal(solid(a), solid(b))
}

// equalTo is equal for going through a list, where each comparison may be large.
func (r *run) equalTo(item any) func(any) bool {
	return func(candidate any) bool {
		if isScalar(candidate) {
			r.tick()
		} else {
			r.step()
		}
		return equal(force(candidate), item)
	}
}

func isContainer(v any) bool {
	switch v.(type) {
	case *list, *dict:
		return true
	}
	return false
}

// order compares two solid values.
func order(a, b any) int {
	if x, ok := asFloat(a); ok {
		i, aIsInt := asInt(a)
		if j, bIsInt := asInt(b); aIsInt && bIsInt {
			return cmp.Compare(i, j)
		} else if y, ok := asFloat(b); ok {
			return cmp.Compare(x, y)
		}
	}
	if typeName(a) == typeName(b) {
		switch a := a.(type) {
		case string:
			return cmp.Compare(a, b.(string))
		case time.Time:
			return a.Compare(b.(time.Time))
		case time.Duration:
			return cmp.Compare(a, b.(time.Duration))
		case []any:
			return slices.CompareFunc(a, b.([]any), func(x, y any) int {
				if value.Equal(x, y) {
					return 0
				}
				return order(x, y)
			})
		}
	}
	panic(mismatch(fmt.Errorf("cannot tell the order of '%s' and '%s'", typeName(a), typeName(b)), a, b))
}

func (r *run) contains(holder, item any) bool {
	item = defined(item)
	switch holder := defined(holder).(type) {
	case string:
		return strings.Contains(holder, toString(item))
	case *dict:
		_, found := holder.entry(dictKey(item))
		return found
	case *list:
		if text, ok := item.(string); ok && holder.unread {
			r.step()
			if found, certain := hasText(holder.stored(), text); certain {
				return found
			}
		}
		return slices.ContainsFunc(holder.all(), r.equalTo(item))
	}
	fail("cannot look for something in a value of type %s", typeName(holder))
	return false
}

// hasText looks in a stored list, up to the first item that would have to be evaluated.
func hasText(stored []any, text string) (found, certain bool) {
	for _, item := range stored {
		if other, isText := item.(string); !isText || other == text {
			return isText, isText
		}
	}
	return false, true
}
