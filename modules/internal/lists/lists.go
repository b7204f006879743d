// Package lists has the operations on slices that package slices lacks. None alters its argument.
package lists

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Where keeps the items for which holds is true. It is nil if there are none.
func Where[S ~[]T, T any](items S, holds func(T) bool) (some S) {
	for _, item := range items {
		if holds(item) {
			some = append(some, item)
		}
	}
	return some
}

// Distinct keeps the first of equal items, in their order.
func Distinct[T comparable](items []T) []T {
	return DistinctBy(items, func(item T) T { return item })
}

// DistinctBy is Distinct for items that are equal if their keys are.
func DistinctBy[T any, K comparable](items []T, key func(T) K) []T {
	seen := map[K]bool{}
	return Where(items, func(item T) bool {
		k := key(item)
		first := !seen[k]
		seen[k] = true
		return first
	})
}

// Strings is each item as fmt prints it.
func Strings[T any](items []T) (texts []string) {
	for _, item := range items {
		texts = append(texts, fmt.Sprint(item))
	}
	return texts
}

// Join is strings.Join for any items.
func Join[T any](items []T, separator string) string { return strings.Join(Strings(items), separator) }

// Lines ends each item with a line break.
func Lines[T any](items []T) string {
	if len(items) == 0 {
		return ""
	}
	return Join(items, "\n") + "\n"
}

// Union has each item of the lists once, sorted.
func Union[T cmp.Ordered](all ...[]T) []T {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(all...))))
}

// Map is what f makes of each item.
func Map[T, U any](items []T, f func(T) U) []U {
	made := make([]U, len(items))
	for i, item := range items {
		made[i] = f(item)
	}
	return made
}

// OneOrMore is a playbook's list, or else a list of the one value.
func OneOrMore(v any) []any {
	if list, isList := v.([]any); isList {
		return list
	}
	return []any{v}
}
