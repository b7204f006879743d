package mask

import (
	"errors"
	"reflect"
	"slices"
	"strings"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
)

// Value returns v without secrets. It leaves v as it is, and shares what holds none.
func (m *Masker) Value(v any) any {
	if m.ready() {
		v, _ = m.hideIn(v)
	}
	return v
}

func (m *Masker) hideIn(v any) (hidden any, changed bool) {
	switch typed := v.(type) {
	case string, *value.Template:
		if text := m.hide(value.Text(v)); text != value.Text(v) {
			return text, true
		}
	case int, float64, *value.Numeral:
		// A short number, such as an exit status, is no secret even if some secret spells it.
		for _, text := range []string{value.Text(v), value.Repr(v)} {
			if len(text) > 3 && m.hide(text) != text {
				return Hidden, true
			}
		}
	case []any:
		if !slices.ContainsFunc(typed, func(item any) bool { _, isText := item.(string); return !isText }) {
			return m.hideInLines(typed)
		}
		return value.Replace(v, nil, func(_, item any) (any, bool) { return m.hideIn(item) })
	case *value.Dict:
		return value.Replace(v, m.hideInKey, func(_, item any) (any, bool) { return m.hideIn(item) })
	}
	return v, false
}

// Key is Name for the key of a mapping. It leaves a short one, since a secret such as "name" would hide what the values are.
func (m *Masker) Key(key string) string {
	if len(key) < shortSecret {
		return key
	}
	return m.Name(key)
}

func (m *Masker) hideInKey(key any) (any, bool) {
	if hidden := m.Key(value.Text(key)); hidden != value.Text(key) {
		return hidden, true
	}
	return key, false
}

// hideInLines reads a list of texts as one, since stdout_lines cuts a wrapped secret apart.
func (m *Masker) hideInLines(lines []any) ([]any, bool) {
	var whole strings.Builder
	for _, line := range lines {
		whole.WriteString(line.(string))
		whole.WriteByte('\n')
	}
	spans, offset := m.find(whole.String()), 0
	if len(spans) == 0 {
		return lines, false
	}
	lines = slices.Clone(lines)
	for i, line := range lines {
		for len(spans) > 0 && spans[0].to <= offset {
			spans = spans[1:]
		}
		text := line.(string)
		if hidden := blot(text, offset, spans); hidden != text {
			lines[i] = hidden
		}
		offset += len(text) + 1
	}
	return lines, true
}

// Error returns err without secrets in its causes and hints. A finding that has none stays as it is.
func (m *Masker) Error(err error) error {
	findings, changed := diag.Split(err), false
	for i, finding := range findings {
		cause, hint := m.Text(finding.Error()), m.Text(diag.HintOf(finding))
		if cause == finding.Error() && hint == diag.HintOf(finding) {
			continue
		}
		pos, _ := diag.PosOf(finding)
		pos.File = m.Text(pos.File)
		findings[i], changed = diag.At(pos, errors.New(strings.Replace(cause, pos.String()+": ", "", min(len(pos.File), 1)))), true
		if hint != "" {
			findings[i] = diag.Hint(findings[i], "%s", hint)
		}
	}
	if !changed {
		return err
	}
	return errors.Join(findings...)
}

// Fields returns a copy of a record without secrets in any string at any depth, so that a new
// field is safe from the start. It leaves strings of a named type, which are our own words, and fields
// with the tag mask:"-". Those with mask:"name" are masked as by Name.
func Fields[T any](m *Masker, record T) T {
	if !m.ready() {
		return record
	}
	hidden := record
	m.hideFields(reflect.ValueOf(&hidden).Elem(), m.hide)
	return hidden
}

func (m *Masker) hideFields(v reflect.Value, hide func(string) string) {
	if !v.CanSet() || v.IsZero() {
		return
	}
	hiddenCopy := func(of reflect.Value) reflect.Value {
		own := reflect.New(of.Type()).Elem()
		own.Set(of)
		m.hideFields(own, hide)
		return own
	}
	switch kind := v.Kind(); {
	case v.Type() == reflect.TypeFor[string]():
		v.SetString(hide(v.String()))
	case kind == reflect.Pointer:
		v.Set(hiddenCopy(v.Elem()).Addr())
	case kind == reflect.Slice:
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		for i := range v.Len() {
			m.hideFields(v.Index(i), hide)
		}
	case kind == reflect.Map:
		hidden := reflect.MakeMap(v.Type())
		for key, item := range v.Seq2() {
			hidden.SetMapIndex(hiddenCopy(key), hiddenCopy(item))
		}
		v.Set(hidden)
	case kind == reflect.Struct:
		for field, member := range v.Fields() {
			switch field.Tag.Get("mask") {
			case "name":
				m.hideFields(member, m.Name)
			case "":
				m.hideFields(member, m.hide)
			}
		}
	}
}
