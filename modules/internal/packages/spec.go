package packages

import (
	"cmp"
	"strings"
)

// Spec is a package's name, with an optional condition on its version.
type Spec struct {
	Name, Operator, Version string
}

// ParseSpec splits "jq>=1.6", with or without spaces.
func ParseSpec(text string) Spec {
	at := strings.IndexAny(text, "<>=")
	if at < 0 {
		return Spec{Name: strings.TrimSpace(text)}
	}
	version := strings.TrimLeft(text[at:], "<>=")
	return Spec{strings.TrimSpace(text[:at]), text[at : len(text)-len(version)], strings.TrimSpace(version)}
}

func (s Spec) allows(manager Manager, version string) bool {
	if s.Operator == "" {
		return true
	}
	if manager != Apt { // rpm compares only the parts that the condition has
		if !strings.Contains(s.Version, ":") {
			_, version = cutEpoch(version)
		}
		if !strings.Contains(s.Version, "-") {
			version, _, _ = strings.Cut(version, "-")
		}
	}
	order := CompareVersions(version, s.Version)
	return strings.Contains(s.Operator, "=") && (order == 0 || glob(s.Version, version)) ||
		strings.Contains(s.Operator, ">") && order > 0 ||
		strings.Contains(s.Operator, "<") && order < 0
}

// CompareVersions orders EPOCH:VERSION-RELEASE by Debian's policy, which agrees with rpm on
// versions whose parts are separated alike.
func CompareVersions(a, b string) int {
	x, y := versionParts(a), versionParts(b)
	return cmp.Or(comparePart(x[0], y[0]), comparePart(x[1], y[1]), comparePart(x[2], y[2]))
}

func cutEpoch(version string) (epoch, rest string) {
	if epoch, rest, ok := strings.Cut(version, ":"); ok {
		return epoch, rest
	}
	return "", version
}

func versionParts(version string) [3]string {
	epoch, rest := cutEpoch(version)
	if at := strings.LastIndexByte(rest, '-'); at >= 0 {
		return [3]string{epoch, rest[:at], rest[at+1:]}
	}
	return [3]string{epoch, rest, ""}
}

func comparePart(a, b string) int {
	for a != "" || b != "" {
		for weight(a) != 0 || weight(b) != 0 {
			if order := cmp.Compare(weight(a), weight(b)); order != 0 {
				return order
			}
			a, b = a[1:], b[1:]
		}
		var x, y string
		x, a = cutNumber(a)
		y, b = cutNumber(b)
		if order := cmp.Or(cmp.Compare(len(x), len(y)), strings.Compare(x, y)); order != 0 {
			return order
		}
	}
	return 0
}

// weight orders the first character: a tilde, then a digit or the end, then letters, then the rest.
func weight(text string) int {
	if text == "" {
		return 0
	}
	switch c := text[0]; {
	case c == '~':
		return -1
	case c >= '0' && c <= '9':
		return 0
	case c >= 'a' && c <= 'z', c >= 'A' && c <= 'Z':
		return int(c)
	default:
		return int(c) + 256
	}
}

func cutNumber(text string) (digits, rest string) {
	rest = strings.TrimLeft(text, "0123456789")
	return strings.TrimLeft(text[:len(text)-len(rest)], "0"), rest
}
