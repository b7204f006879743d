package template

import "slices"

// postfix reads what follows a value: attributes, subscripts and calls.
func (p *parser) postfix(n *node) *node {
	for {
		switch at := p.peek().at; {
		case p.accept("."):
			n = p.member(n)
		case p.accept("["):
			n = p.subscript(n, at)
		case p.sees("("):
			n = p.arguments(newNode(callNode, n.at, n))
			if callee := n.args[0]; callee.kind == nameNode && slices.Contains([]string{"lookup", "query", "q"}, callee.name) {
				for _, term := range n.args[1:] {
					embed(term)
				}
			}
		default:
			return n
		}
	}
}

func (p *parser) member(object *node) *node {
	if p.peek().kind == numberToken {
		return newNode(indexNode, p.peek().at, object, p.primary())
	}
	name := p.name()
	n := &node{kind: attributeNode, at: name.at, name: name.text, args: []*node{object}}
	if p.sees("(") {
		n.kind = methodNode
		p.arguments(n)
	}
	return n
}

func (p *parser) subscript(object *node, at int) *node {
	bound := func() *node {
		if p.sees(":") || p.sees("]") {
			return newNode(constantNode, at)
		}
		return p.expression()
	}
	if p.sees("]") {
		p.unexpected("an index")
	}
	n := newNode(indexNode, at, object, bound())
	if p.accept(":") {
		n.kind, n.args = sliceNode, append(n.args, bound())
		p.accept(":")
		n.args = append(n.args, bound())
	}
	p.expect("]")
	return n
}

func (p *parser) arguments(n *node) *node {
	p.expect("(")
	p.separated(")", func() {
		label := ""
		switch t := p.peek(); {
		case p.sees("*") || p.sees("**"):
			label = p.next().text
		case t.kind == nameToken && p.accept(t.text, "="):
			label = t.text
		case len(n.labels) > 0 && n.labels[len(n.labels)-1] != "":
			failAt(t.at, "an argument without a name follows one with a name")
		}
		n.labels, n.args = append(n.labels, label), append(n.args, p.expression())
	})
	return n
}

func (p *parser) filtered(n *node) *node {
	for {
		switch at := p.peek().at; {
		case p.accept("|"):
			n = p.plugin(filterNode, n)
		case p.accept("is", "not"):
			n = newNode(notNode, at, p.plugin(testNode, n))
		case p.accept("is"):
			n = p.plugin(testNode, n)
		default:
			return n
		}
	}
}

// plugin reads the name and arguments of a filter or test.
func (p *parser) plugin(kind nodeKind, input *node) *node {
	first := p.name()
	n := &node{kind: kind, at: first.at, name: first.text, args: []*node{input}}
	for p.accept(".") {
		n.name += "." + p.name().text
	}
	t := p.peek()
	startsValue := t.kind == nameToken || t.kind == stringToken || t.kind == numberToken || p.sees("[") || p.sees("{")
	switch {
	case p.sees("("):
		p.arguments(n)
	case kind == testNode && startsValue && !p.seesOneOf([]string{"and", "or", "if", "else"}):
		n.labels, n.args = []string{""}, append(n.args, p.postfix(p.primary()))
	}
	p.checkPlugin(kind, n.name, n.at)
	if named, ok := pluginArguments[shortName(n.name)]; ok && kind == filterNode && named.index < len(n.labels) {
		arg := n.args[named.index+1]
		if name, ok := arg.value.(string); ok && arg.kind == constantNode && n.labels[named.index] == "" {
			p.checkPlugin(named.kind, name, arg.at)
		}
	}
	return n
}

func (p *parser) checkPlugin(kind nodeKind, name string, at int) {
	if _, err := findPlugin(kind, name); err != nil {
		p.unknown = append(p.unknown, &finding{err, at})
	}
}
