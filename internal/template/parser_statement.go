package template

import (
	"fmt"
	"slices"
	"strings"

	"example.com/runner/internal/diag"
)

var statementNames = []string{"if", "for", "set", "with", "filter", "macro", "call", "raw",
	"include", "import", "from", "extends", "block", "do", "break", "continue"}

// body reads statements up to the block tag that starts with one of ends, and returns that word.
func (p *parser) body(opener token, ends ...string) (body []statement, end string) {
	defer p.nest()()
	for {
		switch t := p.next(); t.kind {
		case textToken:
			body = append(body, literalText{t.text})
		case printToken:
			body = append(body, &printStatement{lower(p.tuple(p.expression))})
			p.endTag()
		case blockToken:
			word := p.name()
			if slices.Contains(ends, word.text) {
				return body, word.text
			}
			body = append(body, p.statement(word, ends))
		default:
			if len(ends) > 0 {
				failAt(opener.at, "this %s has no %s", opener.text, ends[len(ends)-1])
			}
			return body, ""
		}
	}
}

// block ends the tag that is open, and reads the body after it.
func (p *parser) block(opener token, ends ...string) ([]statement, string) {
	p.accept(":")
	p.endTag()
	return p.body(opener, ends...)
}

// lastBlock is block for the part that the opener's end tag closes.
func (p *parser) lastBlock(opener token) []statement {
	body, _ := p.block(opener, "end"+opener.text)
	p.endTag()
	return body
}

func (p *parser) statement(word token, ends []string) statement {
	switch word.text {
	case "if":
		return p.ifStatement(word)
	case "for":
		return p.forStatement(word)
	case "set":
		return p.setStatement(word)
	case "with":
		return p.withStatement(word)
	case "filter":
		filters := p.filtered(p.plugin(filterNode, newNode(capturedNode, word.at)))
		return &filterStatement{capture{lower(filters), p.lastBlock(word)}}
	case "print":
		s := &printStatement{lower(p.tuple(p.expression))}
		p.endTag()
		return s
	case "macro":
		name := p.name().text
		return p.macroBody(word, &macroStatement{name: name, params: p.parameters()})
	case "call":
		return p.callStatement(word)
	case "include":
		return p.includeStatement(word)
	case "import", "from":
		return p.importStatement(word)
	case "block":
		return p.blockStatement(word)
	case "extends":
		s := &extendsStatement{p.reference(word, true)}
		p.endTag()
		return s
	case "do":
		s := &doStatement{lower(p.tuple(p.expression))}
		p.endTag()
		return s
	case "break", "continue":
		if !p.looping {
			failAt(word.at, "%s is outside a for", word.text)
		}
		p.endTag()
		return jump(word.text)
	}
	err := fmt.Errorf("template syntax: unknown statement '%s'", word.text)
	switch {
	case strings.HasPrefix(word.text, "end") || word.text == "else" || word.text == "elif":
		err = fmt.Errorf("template syntax: '%s' is out of place", word.text)
		if len(ends) > 0 {
			err = diag.Hint(err, "the innermost open block ends with %s", ends[len(ends)-1])
		}
	default:
		err = diag.Suggest(err, word.text, slices.Concat(ends, statementNames))
	}
	panic(&finding{err, word.at})
}

func (p *parser) ifStatement(word token) statement {
	s := &ifStatement{}
	for end := "elif"; end != "endif"; {
		if end == "else" {
			s.otherwise = p.lastBlock(word)
			return s
		}
		b := branch{condition: lower(p.tuple(p.expression))}
		b.body, end = p.block(word, "elif", "else", "endif")
		s.branches = append(s.branches, b)
	}
	p.endTag()
	return s
}

func (p *parser) forStatement(word token) statement {
	s := &forStatement{target: p.tuple(p.target)}
	p.expect("in")
	s.items = lower(p.tuple(p.or))
	if p.accept("if") {
		s.condition = lower(p.expression())
	}
	s.recursive = p.accept("recursive")
	var end string
	leave := p.inLoop(true)
	s.body, end = p.block(word, "else", "endfor")
	if leave(); end == "else" {
		s.otherwise = p.lastBlock(word)
	} else {
		p.endTag()
	}
	return s
}

// target reads something to assign to: a name, a namespace's attribute, or several in brackets.
func (p *parser) target() *node {
	defer p.nest()()
	if p.accept("(") {
		n := p.tuple(p.target)
		p.expect(")")
		return n
	}
	name := p.name()
	if _, ok := constants[name.text]; ok {
		failAt(name.at, "cannot assign to %s", name.text)
	}
	n := &node{kind: nameNode, at: name.at, name: name.text}
	if p.accept(".") {
		return &node{kind: attributeNode, at: name.at, name: p.name().text, args: []*node{n}}
	}
	return n
}

func (p *parser) setStatement(word token) statement {
	s := &setStatement{target: p.tuple(p.target)}
	if p.accept("=") {
		s.value = lower(p.tuple(p.expression))
		p.endTag()
		return s
	}
	s.value = lower(p.filtered(newNode(capturedNode, word.at)))
	s.body = p.lastBlock(word)
	return s
}

func (p *parser) withStatement(word token) statement {
	s := &withStatement{}
	for more := p.peek().kind != endToken; more; more = p.accept(",") {
		s.targets = append(s.targets, p.target())
		p.expect("=")
		s.values = append(s.values, lower(p.expression()))
	}
	s.body = p.lastBlock(word)
	return s
}

func (p *parser) parameters() (params []parameter) {
	p.expect("(")
	p.separated(")", func() {
		param := parameter{name: p.name().text}
		if p.accept("=") {
			param.fallback = lower(p.expression())
		}
		params = append(params, param)
	})
	return params
}

// macroBody notes whether the body reads varargs and kwargs, for only then are extra arguments allowed.
func (p *parser) macroBody(word token, m *macroStatement) *macroStatement {
	varargs, kwargs := p.names["varargs"], p.names["kwargs"]
	defer p.inLoop(false)()
	m.body = p.lastBlock(word)
	m.varargs, m.kwargs = p.names["varargs"] > varargs, p.names["kwargs"] > kwargs
	return m
}

func (p *parser) callStatement(word token) statement {
	caller := &macroStatement{name: "caller"}
	if p.sees("(") {
		caller.params = p.parameters()
	}
	n := p.expression()
	if n.kind != callNode && n.kind != methodNode {
		failAt(n.at, "call needs a macro and its arguments")
	}
	n.labels, n.args = append(n.labels, "caller"), append(n.args, &node{kind: nameNode, at: n.at, name: callerLocal})
	return &callStatement{lower(n), p.macroBody(word, caller)}
}
