package runner

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"example.com/runner/internal/value"
)

// Returning lists what the module puts in Plan.Values, for its page in "runner doc". Each item is a
// struct of the kind that the module returns, whose yaml and doc tags are used, or a text of names
// such as "path, size". The name "*" stands for keys that the module's description explains.
// playtest fails a module that returns a key that is not listed.
func (m Module) Returning(items ...any) Module {
	m.returns = slices.Concat(m.returns, items)
	return m
}

// resultKey is one name that register gets. One that was listed by name alone has no type.
type resultKey struct {
	name, doc string
	typ       reflect.Type
}

const anyKey = "*"

// commonKeys may come with any module's result.
var commonKeys = []string{"changed", "failed", "skipped", "skipped_reason", "msg"}

func (m Module) resultKeys() (keys []resultKey) {
	for _, item := range m.returns {
		if names, ok := item.(string); ok {
			for name := range strings.SplitSeq(names, ",") {
				keys = append(keys, resultKey{name: strings.TrimSpace(name)})
			}
		} else {
			keys = append(keys, structKeys(reflect.TypeOf(item))...)
		}
	}
	slices.SortStableFunc(keys, func(a, b resultKey) int { return strings.Compare(a.name, b.name) })
	return slices.CompactFunc(keys, func(a, b resultKey) bool { return a.name == b.name })
}

// structKeys names fields as value.From does.
func structKeys(t reflect.Type) (keys []resultKey) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	for field := range t.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		switch {
		case name == "-" || !field.IsExported() && !field.Anonymous:
		case options == "inline" || field.Anonymous && name == "":
			keys = append(keys, structKeys(field.Type)...)
		default:
			keys = append(keys, resultKey{cmp.Or(name, strings.ToLower(field.Name)), field.Tag.Get("doc"), field.Type})
		}
	}
	return keys
}

// unlisted are the keys of values that the module's page does not show. Without a description it has no page.
func (m Module) unlisted(values *Dict) (names []string) {
	listed := slices.Clone(commonKeys)
	for _, key := range m.resultKeys() {
		listed = append(listed, key.name)
	}
	if m.doc == "" || slices.Contains(listed, anyKey) {
		return nil
	}
	for key := range values.All() {
		if name := value.Text(key); !slices.Contains(listed, name) {
			names = append(names, name)
		}
	}
	return names
}
