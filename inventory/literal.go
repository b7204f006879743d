package inventory

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
)

// iniValue types text as Ansible does in an INI inventory: what is a Python literal has
// that value, and anything else is text.
func iniValue(text string, pos diag.Pos) any {
	p := literalParser{rest: text, pos: pos}
	items, comma := p.items()
	switch {
	case p.failed || len(items) == 0 || p.rest != "" && p.rest[0] != '#':
		return value.Trust(text, pos)
	case comma:
		return items
	}
	return items[0]
}

const maxLiteralDepth = 100

var (
	pythonNumber = regexp.MustCompile(`^[-+]?(?i:0[xob][0-9a-f_]+|(?:[0-9][0-9_]*\.?[0-9_]*|\.[0-9][0-9_]*)(?:e[-+]?[0-9_]+)?)`)
	pythonString = regexp.MustCompile(`^([rRuUbB]?)(?:"""((?:[^\\]|\\.)*?)"""|'''((?:[^\\]|\\.)*?)'''|"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)')`)
	pythonEscape = regexp.MustCompile(`\\(?:[0-7]{1,3}|x[[:xdigit:]]{2}|u[[:xdigit:]]{4}|U[[:xdigit:]]{8}|.)`)
)

type literalParser struct {
	rest   string
	pos    diag.Pos
	depth  int
	failed bool
}

func (p *literalParser) skipSpace() { p.rest = strings.TrimLeft(p.rest, " \t") }

func (p *literalParser) take(token string) (found bool) {
	p.skipSpace()
	p.rest, found = strings.CutPrefix(p.rest, token)
	return found
}

func (p *literalParser) expect(token string) { p.failed = !p.take(token) || p.failed }

func (p *literalParser) atEnd() bool {
	p.skipSpace()
	return p.failed || p.rest == "" || strings.ContainsAny(p.rest[:1], ")]}#")
}

// items reads values with commas between them, and reports whether it saw a comma.
func (p *literalParser) items() (items []any, comma bool) {
	items = []any{}
	for !p.atEnd() {
		if items = append(items, p.value()); !p.take(",") {
			break
		}
		comma = true
	}
	return items, comma
}

func (p *literalParser) value() any {
	p.depth++
	defer func() { p.depth-- }()
	switch {
	case p.depth > maxLiteralDepth:
		p.failed = true
		return nil
	case p.take("True"):
		return true
	case p.take("False"):
		return false
	case p.take("None"):
		return nil
	case p.take("["):
		items, _ := p.items()
		p.expect("]")
		return items
	case p.take("("):
		items, comma := p.items()
		if p.expect(")"); len(items) == 1 && !comma {
			return items[0]
		}
		return items
	case p.take("{"):
		return p.dictOrSet()
	case pythonString.MatchString(p.rest):
		return p.text()
	}
	return p.number()
}

func (p *literalParser) dictOrSet() any {
	dict, set := &value.Dict{}, []any{}
	for !p.atEnd() {
		key := p.value()
		switch key.(type) {
		case []any, *value.Dict:
			p.failed = true
			return nil
		}
		if p.take(":") {
			dict.Set(key, p.value())
		} else if !slices.ContainsFunc(set, func(other any) bool { return value.Bare(other) == value.Bare(key) }) {
			set = append(set, key)
		}
		if !p.take(",") {
			break
		}
	}
	if p.expect("}"); len(set) == 0 {
		return dict
	}
	p.failed = p.failed || dict.Len() > 0
	return set
}

// text reads a quoted string, and those that follow it directly.
func (p *literalParser) text() any {
	var b strings.Builder
	for m := pythonString.FindStringSubmatch(p.rest); m != nil; m = pythonString.FindStringSubmatch(p.rest) {
		body := strings.Join(m[2:], "")
		if !strings.EqualFold(m[1], "r") {
			body = pythonEscape.ReplaceAllStringFunc(body, p.unescape)
		}
		b.WriteString(body)
		p.rest = p.rest[len(m[0]):]
		p.skipSpace()
	}
	return value.Trust(b.String(), p.pos)
}

func (p *literalParser) unescape(escape string) string {
	if code, err := strconv.ParseUint(escape[1:], 8, 16); err == nil {
		return string(rune(code))
	}
	if escape == `\'` || escape == `\"` {
		return escape[1:]
	}
	c, _, _, err := strconv.UnquoteChar(escape, 0)
	if err != nil {
		p.failed = p.failed || strings.ContainsAny(escape[1:2], "xuU")
		return escape
	}
	return string(c)
}

func (p *literalParser) number() any {
	text := pythonNumber.FindString(p.rest)
	p.rest = p.rest[len(text):]
	digits := strings.ToLower(strings.TrimLeft(text, "+-"))
	based := len(digits) > 1 && strings.ContainsAny(digits[1:2], "xob")
	if !based && strings.ContainsAny(digits, ".e") {
		f, err := strconv.ParseFloat(text, 64)
		p.failed = p.failed || err != nil
		return value.AsTyped(f, text, p.pos)
	}
	// Python has no 0644, so that stays text.
	n, err := strconv.ParseInt(text, 0, 0)
	p.failed = p.failed || err != nil || !based && n != 0 && digits[0] == '0'
	return value.AsTyped(int(n), text, p.pos)
}
