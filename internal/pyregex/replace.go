package pyregex

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

const maxResult = 256 << 20

// Sub replaces the first count matches (all if count is 0) and says how many it replaced.
// The replacement may hold \1, \g<1>, \g<name> and escapes such as \n.
func (r *Regexp) Sub(text, replacement string, count int) (string, int, error) {
	pieces, err := r.parseReplacement(replacement)
	if err != nil {
		return "", 0, err
	}
	var b strings.Builder
	done, replaced := 0, 0
	err = r.each(r.anywhere, text, func(m *Match) bool {
		start, end := m.Span(0)
		b.WriteString(text[done:start])
		m.write(&b, pieces)
		done = end
		replaced++
		return replaced != count && b.Len() <= maxResult
	})
	if b.Len() > maxResult {
		err = fmt.Errorf("the text after replacing is larger than %d MiB", maxResult>>20)
	}
	if err != nil {
		return "", 0, err
	}
	return b.String() + text[done:], replaced, nil
}

// Expand fills a replacement, as Sub takes it, with this match's groups.
func (m *Match) Expand(replacement string) (string, error) {
	pieces, err := m.re.parseReplacement(replacement)
	var b strings.Builder
	m.write(&b, pieces)
	return b.String(), err
}

// GroupNumber finds a group by its name, or by its number as text.
func (r *Regexp) GroupNumber(name string) (int, error) {
	if n, ok := r.names[name]; ok {
		return n, nil
	}
	if n, err := strconv.Atoi(name); err == nil && n >= 0 && n <= r.groups {
		return n, nil
	}
	return 0, fmt.Errorf("the regular expression '%s' has no group %s", r.pattern, name)
}

// piece is literal text followed by a group, or by none if group is -1.
type piece struct {
	text  string
	group int
}

func (m *Match) write(b *strings.Builder, pieces []piece) {
	for _, p := range pieces {
		if b.Len() > maxResult {
			return
		}
		group, _ := m.Group(p.group)
		b.WriteString(p.text)
		b.WriteString(group)
	}
}

func (r *Regexp) parseReplacement(rest string) ([]piece, error) {
	var pieces []piece
	for {
		text, after, escaped := strings.Cut(rest, `\`)
		if !escaped {
			return append(pieces, piece{text, -1}), nil
		}
		p, length, err := r.replacementEscape(after)
		if err != nil {
			return nil, err
		}
		pieces, rest = append(pieces, piece{text + p.text, p.group}), after[length:]
	}
}

// replacementEscape reads what follows a backslash, and says how many bytes that took.
func (r *Regexp) replacementEscape(s string) (piece, int, error) {
	if s == "" {
		return piece{}, 0, errors.New("the replacement ends in a lone backslash")
	}
	if i := strings.IndexByte(`abfnrtv\`, s[0]); i >= 0 {
		return piece{"\a\b\f\n\r\t\v\\"[i : i+1], -1}, 1, nil
	}
	octal, digits := leading(s, "01234567", 3), leading(s, "0123456789", 2)
	switch {
	case s[0] == '0' || len(octal) == 3:
		code, _ := strconv.ParseInt(octal, 8, 32)
		return piece{string(rune(code)), -1}, len(octal), nil
	case digits != "":
		n, err := r.GroupNumber(digits)
		return piece{"", n}, len(digits), err
	case strings.HasPrefix(s, "g<") && strings.Contains(s, ">"):
		end := strings.Index(s, ">")
		n, err := r.GroupNumber(s[2:end])
		return piece{"", n}, end + 1, err
	case isLetter(rune(s[0])):
		return piece{}, 0, fmt.Errorf(`bad escape \%c in the replacement`, s[0])
	}
	return piece{`\`, -1}, 0, nil
}

func leading(s, set string, limit int) string {
	s = s[:min(len(s), limit)]
	return s[:len(s)-len(strings.TrimLeft(s, set))]
}
