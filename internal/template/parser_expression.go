package template

import (
	"slices"
	"strings"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
)

type nodeKind string

// The comments give each kind's args.
const (
	constantNode  nodeKind = "constant"
	embeddedNode  nodeKind = "embedded" // none; value is a string literal that holds a template
	nameNode      nodeKind = "name"
	capturedNode  nodeKind = "captured"  // none; it stands for the output of a filter or set block
	listNode      nodeKind = "list"      // items
	tupleNode     nodeKind = "tuple"     // items
	dictNode      nodeKind = "dict"      // keys and values in turn
	attributeNode nodeKind = "attribute" // object
	indexNode     nodeKind = "index"     // object, key
	sliceNode     nodeKind = "slice"     // object, start, stop, step
	callNode      nodeKind = "call"      // function, arguments
	methodNode    nodeKind = "method"    // object, arguments
	filterNode    nodeKind = "filter"    // input, arguments
	testNode      nodeKind = "test"      // input, arguments
	signNode      nodeKind = "sign"      // operand
	binaryNode    nodeKind = "binary"    // left, right
	compareNode   nodeKind = "compare"   // operands, with labels between them
	notNode       nodeKind = "not"       // operand
	andNode       nodeKind = "and"       // left, right
	orNode        nodeKind = "or"        // left, right
	ifNode        nodeKind = "if"        // condition, then, else
	blankNode     nodeKind = "blank"     // none; it is the else that an inline if left out
	truthNode     nodeKind = "truth"     // operand
)

type node struct {
	kind   nodeKind
	at     int
	name   string
	value  any
	args   []*node
	labels []string // per argument: "", a keyword, "*" or "**"; in a comparison, the operators
}

var (
	constants = map[string]any{"true": true, "True": true, "false": false, "False": false, "none": nil, "None": nil}
	// Loosest first. As in Jinja, all of them group to the left, even **.
	binaryLevels = [][]string{{"+", "-"}, {"~"}, {"*", "/", "//", "%"}, {"**"}}
	comparisons  = []string{"==", "!=", "<", "<=", ">", ">=", "in"}
)

func newNode(kind nodeKind, at int, args ...*node) *node {
	return &node{kind: kind, at: at, args: args}
}

// tuple reads one item, or several with commas and no brackets.
func (p *parser) tuple(item func() *node) *node {
	first := item()
	if !p.sees(",") {
		return first
	}
	n := newNode(tupleNode, first.at, first)
	for p.accept(",") && p.peek().kind != endToken && !p.sees(")") && !p.sees("in") && !p.sees("=") {
		n.args = append(n.args, item())
	}
	return n
}

func (p *parser) expression() *node {
	defer p.nest()()
	n := p.or()
	for at := p.peek().at; p.accept("if"); {
		n = newNode(ifNode, at, p.or(), n, newNode(blankNode, at))
		if p.accept("else") {
			n.args[2] = p.expression()
		}
	}
	return n
}

func (p *parser) or() *node {
	n := p.and()
	for p.sees("or") || p.sees("||") {
		n = newNode(orNode, p.next().at, n, p.and())
	}
	return n
}

func (p *parser) and() *node {
	n := p.not()
	for p.sees("and") || p.sees("&&") {
		n = newNode(andNode, p.next().at, n, p.not())
	}
	return n
}

func (p *parser) not() *node {
	if !p.sees("not") && !p.sees("!") {
		return p.comparison()
	}
	defer p.nest()()
	return newNode(notNode, p.next().at, p.not())
}

func (p *parser) seesOneOf(words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return p.sees(word) })
}

func (p *parser) comparison() *node {
	first := p.binary(0)
	n := newNode(compareNode, p.peek().at, first)
	for {
		switch {
		case p.accept("not", "in"):
			n.labels = append(n.labels, "not in")
		case p.seesOneOf(comparisons):
			n.labels = append(n.labels, p.next().text)
		case len(n.args) == 1:
			return first
		default:
			return n
		}
		n.args = append(n.args, p.binary(0))
	}
}

func (p *parser) binary(level int) *node {
	if level == len(binaryLevels) {
		return p.filtered(p.signed())
	}
	n := p.binary(level + 1)
	for p.seesOneOf(binaryLevels[level]) {
		operator := p.next()
		n = &node{kind: binaryNode, at: operator.at, name: operator.text, args: []*node{n, p.binary(level + 1)}}
	}
	return n
}

func (p *parser) signed() *node {
	if !p.sees("-") && !p.sees("+") {
		return p.postfix(p.primary())
	}
	defer p.nest()()
	sign := p.next()
	return &node{kind: signNode, at: sign.at, name: sign.text, args: []*node{p.signed()}}
}

func (p *parser) primary() *node {
	t := p.peek()
	n := newNode(constantNode, t.at)
	constant, isConstant := constants[t.text]
	switch {
	case t.kind == nameToken && isConstant:
		p.next()
		n.value = constant
	case t.kind == nameToken:
		n.kind, n.name = nameNode, p.next().text
		if p.names != nil {
			p.names[n.name]++
		}
	case t.kind == numberToken:
		n.value = p.next().value
	case t.kind == stringToken:
		var joined strings.Builder
		for p.peek().kind == stringToken {
			joined.WriteString(p.next().value.(string))
		}
		if n.value = joined.String(); p.embedded {
			embed(n)
		}
	case p.accept("(", ")"):
		n.kind = tupleNode
	case p.accept("("):
		n = p.tuple(p.expression)
		p.expect(")")
	case p.accept("["):
		n.kind = listNode
		p.separated("]", func() { n.args = append(n.args, p.expression()) })
	case p.sees("{") && !p.sees("{", "{"):
		p.next()
		n.kind = dictNode
		p.separated("}", func() {
			key := p.expression()
			p.expect(":")
			n.args = append(n.args, key, p.expression())
		})
	default:
		p.unexpected("an expression")
	}
	return n
}

// embed makes the string literals of n templates, where they read as one.
func embed(n *node) {
	if n.kind == listNode || n.kind == dictNode {
		for _, item := range n.args {
			embed(item)
		}
	}
	literal, _ := n.value.(string)
	if t, ok := value.Trust(literal, diag.Pos{}).(*value.Template); ok && valueUnit(t).compile().err == nil {
		n.kind = embeddedNode
	}
}
