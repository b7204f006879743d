package template

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"example.com/runner/internal/diag"
)

// These are the statements by which one template file uses another.

// reference is a statement's way to the other file.
type reference struct {
	name        *expression // or a list of names, of which the first that exists counts
	at          int
	withContext bool
}

// open returns a frame for the file. A file that does not exist gives an error; other trouble fails.
func (r reference) open(f *frame) (*frame, error) {
	names := listed(f.evaluate(r.name))
	if f.at = r.at; f.Templates == nil {
		fail("no template file can be read here")
	}
	missing := errors.New("no template is named")
	for _, name := range names {
		if slices.Contains(strings.Split(toString(name), "/"), "..") {
			fail("the name of a template cannot hold \"..\"")
		}
		path, source, err := f.Templates(toString(name))
		if errors.Is(err, fs.ErrNotExist) {
			missing = err
			continue
		}
		other := f.newFrame(unit{source: must(source, err), form: templateFile, options: f.code.options}, diag.Pos{File: path})
		if other.isolated = f.isolated || !r.withContext; r.withContext {
			if f.copies == nil {
				f.copies = map[string]any{}
			}
			other.locals, other.copies = f.inner(), f.copies
		}
		return other, nil
	}
	return nil, missing
}

// whole runs a template and those that it extends, and returns what they print.
func (f *frame) whole() any {
	if len(f.code.blocks) > 0 && f.family == nil {
		f.family = &family{top: f.locals, blocks: map[string][]ownedBlock{}, self: &object{"template", &dict{}}}
		f.locals.set("self", f.family.self)
	}
	for _, b := range f.code.blocks {
		f.family.add(ownedBlock{b, f})
	}
	return f.capture(func() {
		if f.runIn(f.locals, f.code.body); f.parent != nil {
			f.parent.locals, f.parent.family = f.locals, f.family
			f.out.add(f.parent.placing(f.parent.whole))
		}
	})
}

type includeStatement struct {
	reference
	ignoreMissing bool
}

func (s *includeStatement) execute(f *frame) {
	if other, err := s.open(f); err == nil || !s.ignoreMissing {
		f.print(must(other, err).placing(other.whole))
	}
}

// importStatement binds the file as a whole to alias, or else each of names to what follows it in as.
type importStatement struct {
	reference
	alias     string
	names, as []string
}

func (s *importStatement) execute(f *frame) {
	other, exports := must(s.open(f)), &dict{}
	other.placing(other.whole)
	for _, b := range other.locals.values {
		if !strings.HasPrefix(b.name, "_") {
			exports.set(b.name, b.value)
		}
	}
	if s.alias != "" {
		f.locals.set(s.alias, &object{"template", exports})
	}
	for i, name := range s.names {
		v, found := exports.get(name)
		if !found {
			v = f.undefined("%s does not define '%s'", other.pos.File, name)
		}
		f.locals.set(s.as[i], v)
	}
}

type extendsStatement struct{ reference }

func (s *extendsStatement) execute(f *frame) {
	if f.parent != nil {
		fail("a template extends only one other")
	}
	f.parent, f.muted = must(s.open(f)), f.out
}

type blockStatement struct {
	name             string
	body             []statement
	scoped, required bool
}

func (s *blockStatement) execute(f *frame) {
	if f.out == f.muted {
		return
	}
	around := f.family.top
	if s.scoped {
		around = f.locals
	}
	f.out.add(f.family.render(s.name, 0, around))
}

// family is a template and those that it extends.
type family struct {
	top    *locals
	blocks map[string][]ownedBlock // the child's first
	self   *object
}

type ownedBlock struct {
	*blockStatement
	owner *frame
}

func (t *family) add(b ownedBlock) {
	t.blocks[b.name] = append(t.blocks[b.name], b)
	t.self.attributes.set(b.name, &function{b.name, func(*frame, arguments) any { return t.render(b.name, 0, t.top) }})
}

func (t *family) render(name string, generation int, around *locals) any {
	if generation == len(t.blocks[name]) {
		fail("no template that this one extends has a block '%s'", name)
	}
	b, scope := t.blocks[name][generation], &locals{outer: around}
	if b.required && generation == 0 {
		panic(fmt.Errorf("the block '%s' is required", name))
	}
	scope.set("super", &function{"super", func(*frame, arguments) any { return t.render(name, generation+1, around) }})
	return printed(b.owner.placing(func() any { return b.owner.collect(scope, b.body) }))
}
