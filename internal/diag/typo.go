package diag

import (
	"math/bits"
	"strings"
	"unicode"
)

// Typo is Nearest for a name that may well be right. It returns a known name only if one slip of
// the hand, or two in a long name, would give name. Names that differ in a number are no slip.
func Typo(name string, known []string) string { return Typos(known)(name) }

// Typos is Typo for many names. It compares each only with the known ones that have its numbers and most of its letters.
func Typos(known []string) func(name string) string {
	type candidate struct {
		name    string
		letters uint64
	}
	byDigits := map[string][]candidate{}
	for _, name := range known {
		byDigits[digitsOf(name)] = append(byDigits[digitsOf(name)], candidate{name, lettersOf(name)})
	}
	return func(name string) string {
		var near []string
		letters := lettersOf(name)
		for _, c := range byDigits[digitsOf(name)] {
			// A slip takes away one letter at most, and adds one.
			slips := min(len(c.name)/3, 1) + min(len(c.name)/12, 1)
			if bits.OnesCount64(letters^c.letters) <= 2*slips && max(len(name)-len(c.name), len(c.name)-len(name)) <= slips &&
				distance(plainName(name), plainName(c.name)) <= slips {
				near = append(near, c.name)
			}
		}
		return Nearest(name, near)
	}
}

func plainName(name string) string { return strings.ToLower(strings.ReplaceAll(name, "-", "_")) }

func digitsOf(name string) string {
	return strings.Join(strings.FieldsFunc(name, func(c rune) bool { return !unicode.IsDigit(c) }), "")
}

func lettersOf(name string) (set uint64) {
	for _, c := range []byte(plainName(name)) {
		set |= 1 << (c % 64)
	}
	return set
}
