package template

import (
	"math"
	"slices"
	"strings"

	"example.com/runner/internal/value"
)

// yamlWriter lays YAML out as Ansible does, so that a file does not change when runner takes it
// over. yaml.v3 cannot: it indents lists under their key, and has no line width.
type yamlWriter struct {
	textBuilder
	step, width int
	sort        bool
	flow        any    // true, false, or nil for only the collections that hold just scalars
	style       string // for every string, or "" to choose
	column      int
	fresh       bool // the line holds only indentation and the marks "-", "?" and ":"
	spaced      bool // what comes next needs no space before it
}

func toYAML(c *call) any {
	w := &yamlWriter{step: 2, sort: truthy(c.argOr("sort_keys", true)), fresh: true, spaced: true}
	if c.named("to_nice_yaml") {
		w.step, w.flow = 4, false
	}
	if flow := c.argOr("default_flow_style", w.flow); flow != nil {
		w.flow = truthy(flow)
	}
	if w.step = c.intOr("indent", w.step); w.step < 2 || w.step > 9 {
		w.step = 2
	}
	if w.width = c.intOr("width", 80); w.width < 0 {
		w.width = math.MaxInt
	} else if w.width <= 2*w.step {
		w.width = 80
	}
	w.style = c.choice("default_style", "", "'", `"`, "|")
	if c.flag("explicit_start") {
		w.word("---")
	}
	w.node(plain(c.input), spot{indent: -1})
	w.lineAt(0)
	if c.flag("explicit_end") {
		w.add("...\n")
	}
	return w.String()
}

// spot is where a node stands.
type spot struct {
	indent                  int // of the collection around it; -1 at the top
	inFlow, inMap, shortKey bool
}

func (w *yamlWriter) put(s string) {
	w.add(s)
	w.column += length(s)
	w.fresh, w.spaced = false, false
}

func (w *yamlWriter) word(s string) {
	if !w.spaced {
		w.put(" ")
	}
	w.put(s)
}

// mark writes an indicator after which a nested collection may start on the same line.
func (w *yamlWriter) mark(s string) {
	w.word(s)
	w.fresh = true
}

func (w *yamlWriter) newLine() {
	w.add("\n")
	w.column, w.fresh, w.spaced = 0, true, true
}

// lineAt moves to a column, on a new line unless this one has nothing in the way.
func (w *yamlWriter) lineAt(indent int) {
	if !w.fresh || w.column > indent || w.column == indent && !w.spaced {
		w.newLine()
	}
	w.add(strings.Repeat(" ", indent-w.column))
	w.column, w.spaced = indent, true
}

func isCollection(v any) bool {
	switch v.(type) {
	case []any, *value.Dict:
		return true
	}
	return false
}

func (w *yamlWriter) node(v any, at spot) {
	var entries, values []any
	d, isMap := v.(*value.Dict)
	switch v := v.(type) {
	case []any:
		entries, values = v, v
	case *value.Dict:
		if entries = keysOf(v); w.sort {
			_ = catch(func() { entries = sortedBy(entries, solid, false) }) // keys of mixed types keep their order
		}
		values = mapped(entries, func(key any) any {
			item, _ := d.Get(key)
			return item
		})
	default:
		w.scalar(v, at)
		return
	}
	inside := spot{indent: max(at.indent, 0) + w.step, inMap: isMap}
	inside.inFlow = at.inFlow || w.flow == true || len(values) == 0 || w.flow == nil && w.style == "" && !slices.ContainsFunc(values, isCollection)
	switch {
	case inside.inFlow:
		w.flowCollection(entries, values, inside)
		return
	case at.indent < 0:
		inside.indent = 0
	case !isMap && at.inMap && !w.fresh: // a list is level with its key
		inside.indent = at.indent
	}
	for i, entry := range entries {
		if w.lineAt(inside.indent); isMap {
			w.key(entry, inside)
		} else {
			w.mark("-")
		}
		w.node(values[i], inside)
	}
}

func (w *yamlWriter) flowCollection(entries, values []any, inside spot) {
	brackets := "[]"
	if inside.inMap {
		brackets = "{}"
	}
	w.word(brackets[:1])
	w.spaced = true
	for i, entry := range entries {
		if i > 0 {
			w.put(",")
		}
		if w.column > w.width {
			w.lineAt(inside.indent)
		}
		if inside.inMap {
			w.key(entry, inside)
		}
		w.node(values[i], inside)
	}
	w.put(brackets[1:])
}

const maxShortKey = 128

func (w *yamlWriter) key(key any, at spot) {
	if s := text(key); len(s) <= maxShortKey && !strings.ContainsAny(s, lineBreaks) {
		at.shortKey = true
		w.scalar(key, at)
		w.put(":")
		return
	}
	w.word("?")
	w.scalar(key, at)
	if !at.inFlow || w.column > w.width {
		w.lineAt(at.indent)
	}
	w.word(":")
	w.fresh = !at.inFlow
}
