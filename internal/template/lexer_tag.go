package template

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

var (
	operators = strings.Fields("** // == != <= >= && || + - * / % ~ [ ] ( ) { } < > = . : | , !")

	integerSyntax = regexp.MustCompile(`^(?i:0x(_?[0-9a-f])+|0o(_?[0-7])+|0b(_?[01])+|[1-9](_?\d)*|0(_?0)*)`)
	floatSyntax   = regexp.MustCompile(`^\d(_?\d)*((\.\d(_?\d)*)?[eE][+-]?\d+|\.\d(_?\d)*)`)
	escapeSyntax  = regexp.MustCompile(`(?s)\\([0-7]{1,3}|x[[:xdigit:]]{2}|u[[:xdigit:]]{4}|U[[:xdigit:]]{8}|.)`)
)

// tag reads tokens up to the mark end; with no mark, up to the end of the source.
func (l *lexer) tag(end string, block bool) {
	first, open := len(l.tokens), 0
	for {
		l.skipSpace()
		at := l.at
		switch {
		case end == "" && l.rest() == "", end != "" && open <= 0 && l.skipEnd(end, block):
			l.tokens = append(l.tokens, token{kind: endToken, text: end, at: at})
			return
		case l.rest() == "" && open > 0:
			failAt(l.tokens[first-1].at, "a bracket is left open in this tag")
		case l.rest() == "":
			failAt(l.tokens[first-1].at, "this tag has no closing %s", end)
		case len(l.tokens)-first > maxTagTokens:
			failAt(at, "more than %d words and signs in one tag", maxTagTokens)
		}
		t := l.token(l.literalBackslashes && !block)
		if t.kind == operatorToken && strings.Contains("([{", t.text) {
			open++
		} else if t.kind == operatorToken && strings.Contains(")]}", t.text) {
			open--
		}
		l.tokens = append(l.tokens, t)
		l.at += len(t.text)
	}
}

func (l *lexer) token(literalBackslashes bool) token {
	rest := l.rest()
	first, _ := utf8.DecodeRuneInString(rest)
	switch {
	case first == '"' || first == '\'':
		return l.quoted(literalBackslashes)
	case first >= '0' && first <= '9':
		return l.number()
	case first == '_' || unicode.IsLetter(first):
		after := strings.TrimLeftFunc(rest, func(c rune) bool { return c == '_' || unicode.IsLetter(c) || unicode.IsDigit(c) })
		return token{kind: nameToken, text: rest[:len(rest)-len(after)], at: l.at}
	}
	for _, operator := range operators {
		if strings.HasPrefix(rest, operator) {
			return token{kind: operatorToken, text: operator, at: l.at}
		}
	}
	failAt(l.at, "unexpected character %q", first)
	return token{}
}

func (l *lexer) number() token {
	t := token{kind: numberToken, at: l.at}
	afterDot := l.at > 0 && l.source[l.at-1] == '.' // rows.0.1 is two subscripts
	if t.text = floatSyntax.FindString(l.rest()); t.text != "" && !afterDot {
		t.value, _ = strconv.ParseFloat(strings.ReplaceAll(t.text, "_", ""), 64) // too large is infinite, as in Python
		return t
	}
	t.text = integerSyntax.FindString(l.rest())
	n, err := strconv.ParseInt(t.text, 0, 0)
	if err != nil {
		failAt(l.at, "the number %s does not fit in 64 bits", t.text)
	}
	t.value = int(n)
	return t
}

func (l *lexer) quoted(literalBackslashes bool) token {
	rest := l.rest()
	for i := 1; i < len(rest); i++ {
		switch rest[i] {
		case '\\':
			i++
		case rest[0]:
			content := rest[1:i]
			if !literalBackslashes {
				content = escapeSyntax.ReplaceAllStringFunc(content, unescape)
			}
			return token{kind: stringToken, text: rest[:i+1], value: content, at: l.at}
		}
	}
	failAt(l.at, "this string has no closing quote")
	return token{}
}

// unescape reads one of Python's escapes. An unknown one, such as \d, stays as it is.
func unescape(escape string) string {
	if i := strings.IndexByte(`abfnrtv\'"`, escape[1]); i >= 0 {
		return "\a\b\f\n\r\t\v\\'\""[i : i+1]
	}
	if code, err := strconv.ParseInt(escape[1:], 8, 32); err == nil {
		return string(rune(code))
	}
	if code, err := strconv.ParseInt(escape[2:], 16, 32); err == nil {
		return string(rune(code))
	}
	return strings.TrimPrefix(escape, "\\\n")
}
