package template

import (
	"fmt"
	"slices"
	"time"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
)

// exporter counts what it gives, because a list that holds another many times over, or holds
// itself, is small only until it is written out.
type exporter struct{ size int }

func (e *exporter) count(size, depth int) {
	checkNesting(depth)
	if e.size += size; e.size > 2*maxText {
		fail("a value is larger than %d MiB when written out", 2*maxText>>20)
	}
}

// plain evaluates all of v, and gives it as a playbook value without its omitted entries.
func plain(v any) any { return new(exporter).export(v, 0) }

func (e *exporter) export(v any, depth int) any {
	if stored := untouched(v); stored != nil {
		before := e.size
		if e.countPlain(stored, depth) {
			return shared(stored)
		}
		e.size = before
	}
	if l, ok := v.(*lazy); ok && l.template() != nil {
		var result any
		err := catch(func() { result = e.export(force(l), depth) })
		return must(result, placed(l.template().Pos, err))
	}
	e.count(itemSize, depth)
	running := defined(force(v))
	switch v := running.(type) {
	case string:
		e.count(len(v), depth)
		return running
	case *list:
		all := make([]any, 0, v.len())
		for _, item := range v.all() {
			if item = e.export(item, depth+1); item != (value.Omit{}) {
				all = append(all, item)
			}
		}
		return all
	case *dict:
		return e.exportDict(v, depth)
	case time.Time:
		return isoTime(v, " ")
	case time.Duration:
		return durationText(v)
	case *function:
		panic(diag.Hint(fmt.Errorf("'%s' is a function, not a value", v.name),
			"call it, as in %s(), or define a variable or key of that name", v.name))
	case *object, *loop:
		panic(fmt.Errorf("a %s is not a value; use one of its attributes", typeName(v)))
	default:
		return v
	}
}

func (e *exporter) exportDict(d *dict, depth int) *value.Dict {
	omits := false
	all := d.entries().Map(func(key, item any) any {
		e.countPlain(key, depth)
		item = e.export(item, depth+1)
		omits = omits || item == value.Omit{}
		return item
	})
	if !omits {
		return all
	}
	kept := &value.Dict{}
	for key, item := range all.All() {
		if item != (value.Omit{}) {
			kept.Set(key, item)
		}
	}
	return kept
}

// untouched is the stored value behind v, if the rendering cannot have changed any part of it.
func untouched(v any) any {
	switch v := v.(type) {
	case *lazy:
		if !v.done {
			return v.stored
		}
		return untouched(v.value)
	case *list:
		if v.unread && v.picked == nil {
			return v.from.stored
		}
	case *dict:
		if v.unread && v.own.Len() == 0 {
			return v.from.stored
		}
	}
	return nil
}

// countPlain counts a stored value, and reports whether evaluating it would give the same.
func (e *exporter) countPlain(stored any, depth int) bool {
	e.count(itemSize, depth)
	switch stored := stored.(type) {
	case nil, bool, int, float64, *value.Numeral:
	case string:
		e.count(len(stored), depth)
	case []any:
		for _, item := range stored {
			if !e.countPlain(item, depth+1) {
				return false
			}
		}
	case *value.Dict:
		for key, item := range stored.All() {
			if !e.countPlain(key, depth) || !e.countPlain(item, depth+1) {
				return false
			}
		}
	default:
		return false
	}
	return true
}

// shared hands out a stored value itself: a list so that appending to it copies, and neither kind as nil.
func shared(stored any) any {
	switch v := stored.(type) {
	case []any:
		if v == nil {
			return []any{}
		} else if len(v) < cap(v) {
			return slices.Clip(v)
		}
	case *value.Dict:
		if v == nil {
			return &value.Dict{}
		}
	}
	return stored
}

// text is Python's str(v).
func text(v any) string {
	switch v := v.(type) {
	case string:
		return v
	case value.Omit:
		return "<<Omit>>"
	}
	if isContainer(v) {
		return repr(v)
	}
	return value.Text(plain(v))
}

// repr is Python's repr(v).
func repr(v any) string {
	plain(v) // for its limits
	return describe(v)
}

func describe(v any) string {
	switch v := defined(force(v)).(type) {
	case value.Omit, *value.Numeral:
		return text(v)
	case *dict:
		return "{" + join(v.pairs(), ", ", func(pair any) string { return join(pair.(*list).raw, ": ", describe) }) + "}"
	case *list:
		inside := join(v.all(), ", ", describe)
		if !v.tuple {
			return "[" + inside + "]"
		} else if len(v.raw) == 1 {
			inside += ","
		}
		return "(" + inside + ")"
	default:
		return value.Repr(plain(v))
	}
}

// printed is v as it shows among a template's text: none and omit are nothing, and tuples are lists.
func printed(v any) string {
	if text, ok := v.(string); ok {
		return text
	}
	if v == nil || v == (value.Omit{}) {
		return ""
	}
	return value.Text(plain(v))
}
