package template

import (
	"slices"
	"strings"
	"time"

	"example.com/runner/internal/value"
)

// These limits are listed in docs/limits.md.
const (
	maxNesting   = 200       // of syntax, of data, and of macros and variables that use each other
	maxTagTokens = 100_000   // in one {{ }} or {% %}
	maxItems     = 1_000_000 // in one list or range
	maxText      = 64 << 20  // bytes in one string
	maxBuilt     = 768 << 20 // bytes of all the values made along the way
	maxDuration  = time.Minute
	itemSize     = 16
)

// run is what one evaluation has used so far, across all the templates that it reaches.
type run struct {
	deadline time.Time
	steps    int
	ticks    int
	built    int64
	depth    int
	reading  []*lazy // the variables whose templates are being evaluated, outermost first
}

func newRun() *run { return &run{deadline: time.Now().Add(maxDuration)} }

func (r *run) step() {
	if r.steps++; time.Until(r.deadline) < 0 {
		fail("evaluation took more than %s", maxDuration)
	}
}

// tick is step for work that takes less time than reading the clock does.
func (r *run) tick() {
	if r.ticks++; r.ticks%256 == 0 {
		r.step()
	}
}

// charge counts a value that has just been made.
func (r *run) charge(v any) any {
	switch v := v.(type) {
	case string:
		r.spend(checkText(len(v)))
	case *list:
		r.spend(checkItems(len(v.raw)) * itemSize)
	case *dict:
		r.spend(v.own.Len() * itemSize)
	}
	return v
}

func (r *run) spend(bytes int) {
	if r.built += int64(bytes); r.built > maxBuilt {
		fail("evaluation built more than %d MiB of values", maxBuilt>>20)
	}
}

// descend counts a level of recursion, until the function that it returns is called.
func (r *run) descend() func() {
	if r.depth >= maxNesting {
		// Scopes cannot be compared, so a cycle that passes through hostvars or a lookup shows only now.
		for end, last := range r.reading {
			refuseCycle(r.reading[:end+1], func(first *lazy) bool { return first.name() == last.name() })
		}
		fail("templates, macros or variables use each other more than %d levels deep", maxNesting)
	}
	r.depth++
	return func() { r.depth-- }
}

// read notes that a variable's template is being evaluated, until the function that it returns is called.
func (r *run) read(variable *lazy) func() {
	chain := append(r.reading, variable)
	refuseCycle(chain, func(first *lazy) bool { return first.origin == variable.origin })
	r.reading = chain
	return func() { r.reading = r.reading[:len(r.reading)-1] }
}

// refuseCycle fails if the last variable in chain is also an earlier one.
func refuseCycle(chain []*lazy, same func(*lazy) bool) {
	last := chain[len(chain)-1]
	start := slices.IndexFunc(chain[:len(chain)-1], func(l *lazy) bool { return l.template() == last.template() && same(l) })
	if start >= 0 {
		fail("the variable %s refers to itself: %s", last.name(), strings.Join(mapped(chain[start:], (*lazy).name), " -> "))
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
		if checkText(b.Len()+len(part)) > b.Cap() {
			b.Grow(len(part)) // it doubles, which appending does not
		}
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
