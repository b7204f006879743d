package diag

import (
	"slices"
	"strings"
)

// Suggest hints at the known name that the user probably meant. With none near, it
// lists the choices if they are few.
func Suggest(err error, name string, known []string) error {
	if nearest := Nearest(name, known); nearest != "" {
		return Hint(err, "did you mean %q?", nearest)
	}
	if len(known) > 0 && len(known) <= 12 {
		return Hint(err, "choose from: %s", strings.Join(slices.Sorted(slices.Values(known)), ", "))
	}
	return err
}

// Nearest returns the known name within a few typing mistakes of name, or "".
func Nearest(name string, known []string) string {
	best, bestDistance := "", len(name)/3+2
	for _, candidate := range known {
		if candidate == name || max(len(candidate)-len(name), len(name)-len(candidate)) > bestDistance {
			continue
		}
		d := distance(strings.ToLower(name), strings.ToLower(candidate))
		if d >= max(len(name), len(candidate)) {
			continue
		}
		if d < bestDistance || d == bestDistance && best != "" && candidate < best {
			best, bestDistance = candidate, d
		}
	}
	return best
}

// distance counts insertions, deletions, substitutions and swaps of neighbours.
func distance(a, b string) int {
	older, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range previous {
		previous[j] = j
	}
	for i := 1; i <= len(a); i++ {
		row[0] = i
		for j := 1; j <= len(b); j++ {
			cost := 1
			if a[i-1] == b[j-1] {
				cost = 0
			}
			row[j] = min(previous[j]+1, row[j-1]+1, previous[j-1]+cost)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				row[j] = min(row[j], older[j-2]+1)
			}
		}
		older, previous, row = previous, row, older
	}
	return previous[len(b)]
}
