package inventory

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/pyregex"
)

// Match returns the hosts that pattern names, in Ansible's order, and those of its terms that name
// no host or group. "localhost", "127.0.0.1" and "::1" match the implicit localhost.
func (inv *Inventory) Match(pattern string) (hosts, unknown []string, err error) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	terms := inv.splitPattern(pattern)
	if len(terms) == 0 {
		return nil, nil, nil
	}
	if !slices.ContainsFunc(terms, func(term string) bool { return term[0] != '&' && term[0] != '!' }) {
		terms = append(terms, all)
	}
	var chosen, excluded nameSet
	var required []nameSet
	for _, term := range terms {
		into := &chosen
		switch term[0] {
		case '!':
			into, term = &excluded, term[1:]
		case '&':
			required = append(required, nameSet{})
			into, term = &required[len(required)-1], term[1:]
		}
		if term == "" {
			return nil, nil, diag.Hint(fmt.Errorf("the pattern %q has a \"!\" or \"&\" with no name after it", pattern),
				"write it as in servers:&rack1:!cp3")
		}
		names, known, err := inv.matchTerm(term)
		if err != nil {
			return nil, nil, fmt.Errorf("host pattern %q: %w", term, err)
		}
		if into.add(names...); !known {
			unknown = append(unknown, term)
		}
	}
	return slices.DeleteFunc(chosen.list, func(name string) bool {
		return excluded.has[name] || slices.ContainsFunc(required, func(set nameSet) bool { return !set.has[name] })
	}), unknown, nil
}

// splitPattern splits at commas, then at colons and spaces in what is not an address or a host's name.
func (inv *Inventory) splitPattern(pattern string) []string {
	var terms []string
	for _, part := range splitOutsideBrackets(pattern, func(c rune) bool { return c == ',' || c == '\n' }) {
		if name := strings.TrimLeft(part, "!&"); inv.hosts[name] != nil || inv.groups[name] != nil || isIPv6(name) {
			terms = append(terms, part)
		} else {
			terms = append(terms, splitOutsideBrackets(part, func(c rune) bool { return c == ':' || unicode.IsSpace(c) })...)
		}
	}
	return terms
}

func splitOutsideBrackets(text string, separates func(rune) bool) []string {
	var parts []string
	var part strings.Builder
	depth, escaped := 0, false
	flush := func() {
		if trimmed := strings.TrimSpace(part.String()); trimmed != "" {
			parts = append(parts, trimmed)
		}
		part.Reset()
	}
	for _, c := range text {
		switch {
		case escaped || c == '\\':
			escaped = !escaped
		case strings.ContainsRune("[({", c):
			depth++
		case strings.ContainsRune("])}", c):
			depth = max(depth-1, 0)
		case depth == 0 && separates(c):
			flush()
			continue
		}
		part.WriteRune(c)
	}
	flush()
	return parts
}

var subscript = regexp.MustCompile(`^([^~].*)\[(?:(-?[0-9]+)|([0-9]*):(-1|[0-9]*)|([0-9]+)-([0-9]*))\]$`)

// matchTerm also reports whether the term names anything, if only an empty group.
func (inv *Inventory) matchTerm(term string) (names []string, known bool, err error) {
	if inv.hosts[term] != nil {
		return []string{term}, true, nil
	}
	m := subscript.FindStringSubmatch(term)
	if m == nil {
		return inv.matchName(term)
	}
	names, known, err = inv.matchName(m[1])
	first, last := index(m[3]+m[5], 0, len(names)), index(m[4]+m[6], len(names)-1, len(names))
	if m[2] != "" {
		first = index(m[2], 0, len(names))
		last = first
	}
	if last = min(last, len(names)-1); first < 0 || first > last {
		return nil, known, err
	}
	return names[first : last+1], known, err
}

func index(text string, unset, length int) int {
	if text == "" {
		return unset
	}
	i, _ := strconv.Atoi(text) // too many digits give the nearest int, which is past the end too
	if i < 0 {
		return i + length
	}
	return i
}

func (inv *Inventory) matchName(term string) (names []string, known bool, err error) {
	var found nameSet
	if term[0] == '~' || strings.ContainsAny(term, "*?[") {
		if known, err = inv.matchWildcard(term, &found); err != nil {
			return nil, false, err
		}
	} else if g := inv.groups[term]; g != nil {
		return inv.members(g), true, nil
	} else if h := inv.find(term); h != nil {
		found.add(h.name)
	}
	return found.list, known || len(found.list) > 0, nil
}

// matchWildcard adds the hosts of the groups that match, then the hosts that match.
func (inv *Inventory) matchWildcard(term string, found *nameSet) (anyGroup bool, err error) {
	expression := term[1:]
	if term[0] != '~' {
		expression = globToRegex(term)
	}
	re, err := pyregex.Compile(expression, 0)
	if err != nil {
		return false, err
	}
	for _, name := range inv.groupNames {
		if m, err := re.Match(name); err != nil {
			return false, err
		} else if m != nil {
			found.add(inv.members(inv.groups[name])...)
			anyGroup = true
		}
	}
	for _, h := range inv.hostOrder {
		if m, err := re.Match(h.name); err != nil {
			return false, err
		} else if m != nil {
			found.add(h.name)
		}
	}
	return anyGroup, nil
}

var globToken = regexp.MustCompile(`(?s)\*+|\[!?\]?[^\]]*\]|.`)

func globToRegex(glob string) string {
	return globToken.ReplaceAllStringFunc(glob, func(token string) string {
		switch {
		case token[0] == '*':
			return ".*"
		case token == "?":
			return "."
		case token[0] != '[' || token == "[" || token == "[]" || token == "[!]":
			return regexp.QuoteMeta(token)
		case token[1] == '!':
			return "[^" + regexp.QuoteMeta(token[2:len(token)-1]) + "]"
		}
		return "[" + regexp.QuoteMeta(token[1:len(token)-1]) + "]"
	}) + "$"
}
