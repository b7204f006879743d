package template

import (
	"slices"
	"strings"
	"time"

	"example.com/runner/internal/value"
)

// These limits are listed in docs/templates.md.
const (
	maxNesting   = 200       // of syntax, of data, and of macros and variables that use each other
	maxTagTokens = 100_000   // in one {{ }} or {% %}
	maxItems     = 1_000_000 // in one list or range
	maxText      = 64 << 20  // bytes in one string
	maxBuilt     = 2 << 30   // bytes of all the values made along the way
	maxDuration  = time.Minute
	itemSize     = 16
)

// run is what one evaluation has used so far, across all the templates that it reaches.
type run struct {
	deadline time.Time
	steps    int
	built    int64
	depth    int
	reading  []*lazy // the variables whose templates are being evaluated, outermost first
}

func newRun() *run { return &run{deadline: time.Now().Add(maxDuration)} }

func (r *run) step() {
	if r.steps++; r.steps%16 == 0 && time.Now().After(r.deadline) {
		fail("evaluation took more than %s", maxDuration)
	}
}

// charge counts a value that has just been made.
func (r *run) charge(v any) any {
	switch v := v.(type) {
	case string:
		r.built += int64(checkText(len(v)))
	case *list:
		r.built += int64(checkItems(len(v.raw))) * itemSize
	case *dict:
		r.built += int64(v.own.Len()) * itemSize
	}
	if r.built > maxBuilt {
		fail("evaluation built more than %d GiB of values", maxBuilt>>30)
	}
	return v
}

// descend counts a level of recursion, until the function that it returns is called.
func (r *run) descend() func() {
	if r.depth >= maxNesting {
		r.refuseCycle(func(a, b *lazy) bool { return a.name() == b.name() })
		fail("templates, macros or variables use each other more than %d levels deep", maxNesting)
	}
	r.depth++
	return func() { r.depth-- }
}

// read notes that a variable's template is being evaluated, until the function that it returns is called.
func (r *run) read(variable *lazy) func() {
	if slices.ContainsFunc(r.reading, func(l *lazy) bool { return l.template() == variable.template() && l.origin == variable.origin }) {
		(&run{reading: append(slices.Clone(r.reading), variable)}).refuseCycle(func(a, b *lazy) bool { return a.origin == b.origin })
	}
	r.reading = append(r.reading, variable)
	return func() { r.reading = r.reading[:len(r.reading)-1] }
}

// refuseCycle fails with the first chain of variables that leads back to its start, if there is one.
func (r *run) refuseCycle(same func(a, b *lazy) bool) {
	for end, last := range r.reading {
		for start, first := range r.reading[:end] {
			if first.template() != last.template() || !same(first, last) {
				continue
			}
			var names []string
			for _, variable := range r.reading[start : end+1] {
				names = append(names, variable.name())
			}
			fail("the variable %s refers to itself: %s", last.name(), strings.Join(names, " -> "))
		}
	}
}

func (l *lazy) template() *value.Template {
	t, _ := l.stored.(*value.Template)
	return t
}

func checkText(size int) int {
	if size > maxText {
		fail("text would be larger than %d MiB", maxText>>20)
	}
	return size
}

func checkItems(count int) int {
	if count > maxItems {
		fail("a list would have more than %d items", maxItems)
	}
	return count
}

func checkNesting(depth int) int {
	if depth > maxNesting {
		fail("nested more than %d levels deep", maxNesting)
	}
	return depth
}

// textBuilder is a strings.Builder that stays within maxText.
type textBuilder struct{ strings.Builder }

func (b *textBuilder) add(parts ...string) {
	for _, part := range parts {
		checkText(b.Len() + len(part))
		b.WriteString(part)
	}
}

func repeatText(s string, count int) string {
	count = min(max(count, 0), maxText+1)
	checkText(len(s) * count)
	return strings.Repeat(s, count)
}

func replaceText(s, old, replacement string, count int) string {
	found := strings.Count(s, old)
	if count >= 0 {
		found = min(found, count)
	}
	checkText(len(s) + found*(len(replacement)-len(old)))
	return strings.Replace(s, old, replacement, count)
}
