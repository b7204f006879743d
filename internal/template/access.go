package template

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/runner/internal/value"
)

// member is both a.b and a[b]. An entry wins over a method of the same name, so that d.items reads
// Kubernetes lists; a call goes through method, where the method wins.
func (f *frame) member(holder, key any) any {
	if isUndefined(holder) {
		return holder
	}
	key = defined(key)
	if v, found := entryOf(holder, key); found {
		return v
	}
	return f.absent(holder, key)
}

// absent is member for a key that holder has no entry of.
func (f *frame) absent(holder, key any) any {
	name, isName := key.(string)
	if m, ok := methodsOf(holder)[name]; ok {
		return m.bind(holder)
	}
	if !isName {
		return f.undefined("%s has no item %s", described(holder), text(key))
	}
	return f.undefined("%s has no attribute '%s'", described(holder), name).
		suggesting(name, func() []string { return attributeNames(holder) })
}

// described names a list or dict by the variable that it came from, if it did.
func described(holder any) string {
	var from *lazy
	switch holder := holder.(type) {
	case *list:
		from = holder.from
	case *dict:
		from = holder.from
	}
	if from == nil || !from.isVariable() {
		return "object of type '" + typeName(holder) + "'"
	}
	return "the " + typeName(holder) + " " + from.name()
}

func (f *frame) method(holder any, name string) any {
	if m, ok := methodsOf(holder)[name]; ok {
		return m.bind(holder)
	}
	found := f.member(holder, name)
	if u, ok := found.(*undefined); ok && !isUndefined(holder) {
		u.known = func() []string { return slices.Collect(maps.Keys(methodsOf(holder))) }
	}
	return found
}

func entryOf(holder, key any) (any, bool) {
	name, _ := key.(string)
	index, isIndex := asInt(key)
	switch holder := holder.(type) {
	case *dict:
		return holder.get(key)
	case *object:
		return holder.attributes.get(key)
	case *loop:
		return holder.attribute(name)
	case time.Time, time.Duration:
		return timeAttributes(holder).get(name)
	case *list:
		if i := slices.Index(holder.fields, name); i >= 0 {
			index, isIndex = i, true
		}
		if i, inside := position(index, holder.len()); isIndex && inside {
			return force(holder.item(i)), true
		}
	case string:
		if i, inside := position(index, length(holder)); isIndex && inside {
			return string([]rune(holder)[i]), true
		}
	}
	return nil, false
}

// position turns an index that may count from the end into one that does not.
func position(index, length int) (int, bool) {
	if index < 0 {
		index += length
	}
	return index, index >= 0 && index < length
}

func methodsOf(holder any) builtins {
	switch holder.(type) {
	case string:
		return stringMethods
	case *list:
		return listMethods
	case *dict:
		return dictMethods
	case int, float64, *value.Numeral:
		return numberMethods
	case *loop:
		return loopMethods
	case time.Time:
		return timeMethods
	case time.Duration:
		return durationMethods
	}
	return nil
}

func attributeNames(holder any) (names []string) {
	switch holder := holder.(type) {
	case *dict:
		_ = catch(func() { names = holder.entries().Keys() }) // a key that cannot be evaluated only costs the hint
	case *object:
		return attributeNames(holder.attributes)
	case *loop:
		return loopAttributes
	case time.Time, time.Duration:
		return attributeNames(timeAttributes(holder))
	}
	return names
}

// follow reads an attribute path as filters take it: "a.b.0", or a number.
func (f *frame) follow(v, path any) any {
	dotted, ok := path.(string)
	if !ok {
		return f.member(v, path)
	}
	c := cursor{at: v}
	for part := range strings.SplitSeq(dotted, ".") {
		var key any = part
		if strings.Trim(part, "0123456789") == "" {
			if index, err := strconv.ParseUint(part, 10, 31); err == nil {
				key = int(index)
			}
		}
		c.enter(f, key)
	}
	return c.value()
}

func slice(of, start, stop, step any) any {
	switch of := of.(type) {
	case *undefined:
		return of
	case string:
		return string(sliceOf([]rune(of), start, stop, step))
	case *list:
		return &list{raw: sliceOf(of.all(), start, stop, step), tuple: of.tuple}
	}
	fail("a value of type %s cannot be sliced", typeName(of))
	return nil
}

func sliceOf[T any](all []T, start, stop, step any) (picked []T) {
	stride := 1
	if step != nil {
		stride = min(max(toInt(step), -len(all)-1), len(all)+1)
	}
	if stride == 0 {
		fail("the step of a slice cannot be zero")
	}
	lowest, highest := 0, len(all)
	from, to := lowest, highest
	if stride < 0 {
		lowest, highest = -1, len(all)-1
		from, to = highest, lowest
	}
	bound := func(given any, fallback int) int {
		if given == nil {
			return fallback
		}
		i, _ := position(toInt(given), len(all))
		return min(max(i, lowest), highest)
	}
	for i, end := bound(start, from), bound(stop, to); stride > 0 && i < end || stride < 0 && i > end; i += stride {
		picked = append(picked, all[i])
	}
	return picked
}

func asInt(v any) (int, bool) {
	if v == true {
		return 1, true
	}
	n, ok := value.Bare(v).(int)
	return n, ok || v == false
}

func asFloat(v any) (float64, bool) {
	if n, ok := asInt(v); ok {
		return float64(n), true
	}
	f, ok := value.Bare(v).(float64)
	return f, ok
}

func toInt(v any) int {
	n, ok := asInt(defined(v))
	if !ok {
		fail("expected a whole number, not %s", typeName(v))
	}
	return n
}

func toFloat(v any) float64 {
	f, ok := asFloat(defined(v))
	if !ok {
		fail("expected a number, not %s", typeName(v))
	}
	return f
}

func toString(v any) string {
	s, ok := defined(v).(string)
	if !ok {
		fail("expected text, not %s", typeName(v))
	}
	return s
}

func toDict(v any) *dict {
	d, ok := defined(v).(*dict)
	if !ok {
		fail("expected a dict, not %s", typeName(v))
	}
	return d
}

// data adopts a playbook value that holds no template.
func (f *frame) data(v any) any { return f.adopt(v, nil, nil) }
