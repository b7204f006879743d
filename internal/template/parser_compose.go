package template

import "slices"

func (p *parser) reference(word token, withContext bool) reference {
	return reference{lower(p.expression()), word.at, withContext}
}

// endReference reads "with context" or "without context", and the end of the tag.
func (p *parser) endReference(r *reference) {
	if p.accept("with", "context") {
		r.withContext = true
	} else if p.accept("without", "context") {
		r.withContext = false
	}
	p.endTag()
}

func (p *parser) includeStatement(word token) statement {
	s := &includeStatement{reference: p.reference(word, true), ignoreMissing: p.accept("ignore", "missing")}
	p.endReference(&s.reference)
	return s
}

func (p *parser) importStatement(word token) statement {
	s := &importStatement{reference: p.reference(word, false)}
	if word.text == "import" {
		p.expect("as")
		s.alias = p.name().text
	} else {
		p.expect("import")
		for more := true; more; more = p.accept(",") {
			name := p.name().text
			if s.names = append(s.names, name); p.accept("as") {
				name = p.name().text
			}
			s.as = append(s.as, name)
		}
	}
	p.endReference(&s.reference)
	return s
}

func (p *parser) blockStatement(word token) statement {
	s := &blockStatement{name: p.name().text, scoped: p.accept("scoped"), required: p.accept("required")}
	if slices.ContainsFunc(p.blocks, func(b *blockStatement) bool { return b.name == s.name }) {
		failAt(word.at, "the block '%s' is defined twice", s.name)
	}
	p.blocks = append(p.blocks, s)
	defer p.inLoop(false)()
	s.body, _ = p.block(word, "endblock")
	p.accept(s.name)
	p.endTag()
	return s
}
