package template

import (
	"fmt"
	"strings"

	"example.com/runner/internal/diag"
)

// parser turns tokens into statements and expressions.
type parser struct {
	tokens  []token
	depth   int
	unknown []*finding
	// embedded says that string literals may hold templates: in a condition, and in a lookup's terms.
	embedded bool
	names    map[string]int // how often each name has been read
	blocks   []*blockStatement
	looping  bool // break and continue are allowed
}

func (c *compiled) parse(form form, options FileOptions) {
	l := lexer{source: c.source, literalBackslashes: form == yamlValue}
	p := parser{embedded: form == conditionWithTemplates, names: map[string]int{}}
	if form == bareExpression || form == conditionWithTemplates {
		l.tag("", false)
		p.tokens = l.tokens
		c.result = lower(p.tuple(p.expression))
		p.endTag()
	} else {
		l.dialect, l.at = readDialect(c.source, options)
		if !l.keepLastNewline && l.at < len(l.source) {
			l.source = strings.TrimSuffix(l.source, "\n")
		}
		l.template()
		p.tokens = append(l.tokens, token{kind: lastToken, at: len(l.source)})
		c.body, _ = p.body(token{})
		c.newline, c.blocks, c.options = l.newline, p.blocks, l.FileOptions
		c.options.KeepBlockNewlines = !l.trimBlocks
	}
	c.unknown = p.unknown
}

func (p *parser) peek() token { return p.tokens[0] }

// next never takes the last token, so that there always is one to look at.
func (p *parser) next() token {
	t := p.peek()
	if len(p.tokens) > 1 {
		p.tokens = p.tokens[1:]
	}
	return t
}

// sees reports whether the next tokens are these names or operators.
func (p *parser) sees(words ...string) bool {
	for i, word := range words {
		if i >= len(p.tokens) || p.tokens[i].text != word || p.tokens[i].kind != nameToken && p.tokens[i].kind != operatorToken {
			return false
		}
	}
	return true
}

func (p *parser) accept(words ...string) bool {
	found := p.sees(words...)
	if found {
		p.tokens = p.tokens[len(words):]
	}
	return found
}

func (p *parser) expect(word string) {
	if !p.accept(word) {
		p.unexpected("'" + word + "'")
	}
}

func (p *parser) name() token {
	if p.peek().kind != nameToken {
		p.unexpected("a name")
	}
	return p.next()
}

func (p *parser) endTag() {
	if p.peek().kind != endToken {
		p.unexpected("the end of the expression")
	}
	p.next()
}

func (p *parser) unexpected(wanted string) {
	t := p.peek()
	found := "'" + t.text + "'"
	if t.text == "" {
		found = "the end"
	} else if t.kind == stringToken {
		found = "a string" // which may be a secret
	}
	err := fmt.Errorf("template syntax: expected %s, found %s", wanted, found)
	switch {
	case p.sees("="):
		err = diag.Hint(err, "compare with ==")
	case p.sees("{") || p.sees(".") || p.sees("}"):
		err = diag.Hint(err, "braces do not nest: inside an expression write just the name; "+
			"for another tool's braces, tag the value !unsafe or use {%% raw %%}")
	}
	panic(&finding{err, t.at})
}

// nest counts a level of nesting, until the function that it returns is called.
func (p *parser) nest() func() {
	if p.depth++; p.depth > maxNesting {
		failAt(p.peek().at, "nested more than %d levels deep", maxNesting)
	}
	return func() { p.depth-- }
}

// inLoop says whether what follows is a loop's body, until the function that it returns is called.
func (p *parser) inLoop(looping bool) func() {
	before := p.looping
	p.looping = looping
	return func() { p.looping = before }
}

// separated calls item for each entry of a comma-separated list, and takes the closing bracket.
func (p *parser) separated(closing string, item func()) {
	for !p.accept(closing) {
		item()
		if !p.accept(",") && !p.sees(closing) {
			p.unexpected("',' or '" + closing + "'")
		}
	}
}
