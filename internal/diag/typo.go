package diag

import (
	"strings"
	"unicode"
)

// Typo is Nearest for a name that may well be right. It returns a known name only if one slip of
// the hand, or two in a long name, would give name. Names that differ in a number are no slip.
func Typo(name string, known []string) string {
	nearest := Nearest(name, known)
	plain := func(text string) string {
		return strings.ToLower(strings.ReplaceAll(text, "-", "_"))
	}
	digits := func(text string) string {
		return strings.Join(strings.FieldsFunc(text, func(c rune) bool { return !unicode.IsDigit(c) }), "")
	}
	slips := min(len(nearest)/3, 1) + min(len(nearest)/12, 1)
	if nearest == "" || digits(name) != digits(nearest) || distance(plain(name), plain(nearest)) > slips {
		return ""
	}
	return nearest
}
