package template

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

type tokenKind int

const (
	textToken  tokenKind = iota
	printToken           // {{
	blockToken           // {%
	endToken             // }}, %}, or the end of a bare expression
	nameToken
	operatorToken
	stringToken
	numberToken
	lastToken
)

type token struct {
	kind  tokenKind
	text  string
	value any
	at    int
}

func failAt(offset int, format string, args ...any) {
	panic(&finding{fmt.Errorf("template syntax: "+format, args...), offset})
}

// lexer splits a template into text and tags, and applies whitespace control.
type lexer struct {
	dialect
	source string
	at     int
	tokens []token
	// literalBackslashes is Ansible's rule for {{ }} in a YAML value, where YAML has read escapes already.
	literalBackslashes bool
}

func (l *lexer) rest() string { return l.source[l.at:] }

func (l *lexer) skip(prefix string) bool {
	found := strings.HasPrefix(l.rest(), prefix)
	if found {
		l.at += len(prefix)
	}
	return found
}

func (l *lexer) skipSpace() {
	l.at = len(l.source) - len(strings.TrimLeftFunc(l.rest(), unicode.IsSpace))
}

func (l *lexer) template() {
	marks := []string{l.VariableStart, l.BlockStart, l.CommentStart}
	slices.SortFunc(marks, func(a, b string) int { return len(b) - len(a) })
	for l.at < len(l.source) {
		start := l.at
		mark := l.seek(marks)
		opened := l.at
		l.textBefore(start, mark)
		switch {
		case mark == l.CommentStart:
			l.comment(opened)
		case mark == l.VariableStart:
			l.tokens = append(l.tokens, token{kind: printToken, text: mark, at: opened})
			l.tag(l.VariableEnd, false)
		case mark == l.BlockStart && l.skipBlock("raw", false):
			l.raw(opened)
		case mark == l.BlockStart:
			l.tokens = append(l.tokens, token{kind: blockToken, text: mark, at: opened})
			l.tag(l.BlockEnd, true)
		}
	}
}

// seek moves to the next of marks and returns it; or to the end, and returns "".
func (l *lexer) seek(marks []string) string {
	for ; l.at < len(l.source); l.at++ {
		for _, mark := range marks {
			if l.source[l.at] == mark[0] && strings.HasPrefix(l.rest(), mark) {
				return mark
			}
		}
	}
	return ""
}

// textBefore emits the text from start up to the mark that opens a tag, and moves into the tag.
func (l *lexer) textBefore(start int, mark string) {
	text := l.source[start:l.at]
	l.at += len(mark)
	switch {
	case l.skip("-"):
		text = strings.TrimRightFunc(text, unicode.IsSpace)
	case l.skip("+") || mark == "" || mark == l.VariableStart:
	case l.StripBlockIndent:
		kept := strings.TrimRight(text, " \t")
		if end := start + len(kept); end == 0 || l.source[end-1] == '\n' {
			text = kept
		}
	}
	if text != "" {
		l.tokens = append(l.tokens, token{kind: textToken, text: replaceText(text, "\n", l.newline, -1), at: start})
	}
}

// skipEnd moves past the mark that ends a tag, if it is next, and past the space that it removes.
func (l *lexer) skipEnd(mark string, block bool) bool {
	switch {
	case l.skip("-" + mark):
		l.skipSpace()
	case block && l.skip("+"+mark):
	case !l.skip(mark):
		return false
	case block && l.trimBlocks:
		l.skip("\n")
	}
	return true
}

// skipBlock moves past the rest of a block tag, if it holds just word.
func (l *lexer) skipBlock(word string, trim bool) bool {
	start := l.at
	if l.skipSpace(); l.skip(word) {
		if l.skipSpace(); l.skipEnd(l.BlockEnd, trim) {
			return true
		}
	}
	l.at = start
	return false
}

func (l *lexer) comment(opened int) {
	length := strings.Index(l.rest(), l.CommentEnd)
	if length < 0 {
		failAt(opened, "this comment has no closing %s", l.CommentEnd)
	}
	l.at += max(length-1, 0) // the end may have a sign before it
	for !l.skipEnd(l.CommentEnd, true) {
		l.at++
	}
}

func (l *lexer) raw(opened int) {
	for start := l.at; l.seek([]string{l.BlockStart}) != ""; l.at++ {
		ahead := *l
		ahead.at += len(l.BlockStart)
		_ = ahead.skip("-") || ahead.skip("+")
		if ahead.skipBlock("endraw", true) {
			l.textBefore(start, l.BlockStart)
			l.at = ahead.at
			return
		}
	}
	failAt(opened, "this raw block has no endraw")
}
