package template

import (
	"fmt"
	"time"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
)

// exporter counts what it copies, because a list that holds another many times over, or holds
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
	if l, ok := v.(*lazy); ok && l.template() != nil {
		var result any
		err := catch(func() { result = e.export(force(l), depth) })
		return must(result, placed(l.template().Pos, err))
	}
	e.count(itemSize, depth)
	switch v := defined(force(v)).(type) {
	case string:
		e.count(len(v), depth)
		return v
	case *list:
		all := make([]any, 0, len(v.raw))
		for _, item := range v.raw {
			if item = e.export(item, depth+1); item != (value.Omit{}) {
				all = append(all, item)
			}
		}
		return all
	case *dict:
		all := &value.Dict{}
		for key, item := range v.entries().All() {
			if item = e.export(item, depth+1); item != (value.Omit{}) {
				all.Set(e.export(key, depth), item)
			}
		}
		return all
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
	case value.Omit:
		return text(v)
	case *dict:
		return "{" + join(v.pairs(), ", ", func(pair any) string { return join(pair.(*list).raw, ": ", describe) }) + "}"
	case *list:
		inside := join(v.raw, ", ", describe)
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
	if v == nil || v == (value.Omit{}) {
		return ""
	}
	return value.Text(plain(v))
}
