package runner

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"example.com/runner/internal/args"
	"example.com/runner/internal/diag"
	"example.com/runner/internal/inspect"
	"example.com/runner/runner/internal/bridge"
)

// modules are in the order of their names. As in a run, a later module replaces an earlier one of its name.
func (i inspector) modules() []Module {
	modules := slices.Concat(engineModules(), i.options.Modules)
	slices.Reverse(modules)
	slices.SortStableFunc(modules, func(a, b Module) int { return strings.Compare(a.name, b.name) })
	return slices.CompactFunc(modules, func(a, b Module) bool { return a.name == b.name })
}

func (i inspector) Modules() (index []inspect.Module) {
	for _, m := range i.modules() {
		sentence, _, _ := strings.Cut(m.doc, ". ")
		index = append(index, inspect.Module{Name: m.name, Summary: strings.TrimSuffix(sentence, ".")})
	}
	return index
}

func (i inspector) Reference(names ...string) (string, error) {
	modules := i.modules()
	known := make([]string, len(modules))
	for n, module := range modules {
		known[n] = module.name
	}
	var sections []string
	for _, name := range names {
		short := strings.TrimPrefix(name, "ansible.builtin.")
		n := slices.IndexFunc(modules, func(m Module) bool { return m.name == short || slices.Contains(m.aliases, short) })
		if n >= 0 {
			sections = append(sections, modules[n].reference())
			continue
		}
		catalog := newCatalog(i.options.Config)
		catalog.AddCollections("collections")
		found, err := catalog.Module(name, bridge.Site{Folders: []string{"."}})
		if unknown, ok := errors.AsType[*bridge.Unknown](err); ok {
			err = diag.Suggest(err, short, append(known, unknown.Near...))
			if unknown.Cause != nil && diag.HintOf(err) == "" {
				err = diag.Hint(err, "it is not built in, and %v; %s", unknown.Cause, diag.HintOf(unknown.Cause))
			}
		}
		if err != nil {
			return "", err
		}
		sections = append(sections, found.Reference())
	}
	return strings.Join(sections, "\n"), nil
}

func (m Module) reference() string {
	text := "## " + m.name + "\n\n" + m.doc
	if len(m.aliases) > 0 {
		text += " Also called " + codeList(m.aliases) + "."
	}
	if list := argumentList(m.args, ""); list != "" {
		text += "\n\n" + strings.TrimSuffix(list, "\n")
	}
	return text + "\n" + resultList(m.resultKeys())
}

func (i inspector) Variables() string {
	var b strings.Builder
	for _, field := range variableFields(i.variables()) {
		if field.Title != "" {
			fmt.Fprintf(&b, "\n## %s\n\n| Variable | Value | Default | Meaning |\n| --- | --- | --- | --- |\n", field.Title)
		}
		kind, fallback := typeName(field.Type), field.Default
		if len(field.Choices) > 0 {
			kind = codeList(field.Choices)
		}
		meaning, inWords, explained := strings.Cut(field.Doc, " Default: ")
		if field.Type.Kind() == reflect.Bool && !explained {
			fallback = cmp.Or(fallback, "false")
		}
		if fallback != "" {
			inWords = "`" + fallback + "`"
		}
		fmt.Fprintf(&b, "| `%s` | %s | %s | %s |\n", field.Name, kind, strings.TrimSuffix(inWords, "."), meaning)
	}
	return strings.TrimPrefix(b.String(), "\n")
}

// resultList is one sentence if only the names are known.
func resultList(keys []resultKey) string {
	var names, items []string
	typed := false
	for _, key := range keys {
		item := "`" + key.name + "`"
		if key.name == anyKey {
			continue
		}
		if names = append(names, key.name); key.typ != nil {
			item, typed = item+" ("+typeName(key.typ)+")", true
		}
		if key.doc != "" {
			item += ": " + key.doc
		}
		items = append(items, "- "+item+"\n")
	}
	switch {
	case typed:
		return "\nReturns:\n\n" + strings.Join(items, "")
	case len(names) > 0:
		return "\nReturns " + codeList(names) + ".\n"
	}
	return "\nReturns no values of its own.\n"
}

func argumentList(schema *args.Schema, indent string) string {
	var b strings.Builder
	for _, field := range schema.Fields {
		notes := []string{typeName(field.Type)}
		if len(field.Choices) > 0 {
			notes[0] = codeList(field.Choices)
		}
		for _, note := range []struct {
			applies bool
			text    string
		}{
			{field.Required && field.Derived == "", "required"},
			{field.Variable != "", "variable `" + field.Variable + "`"},
			{field.Default != "", "default `" + field.Default + "`"},
			{field.FreeForm != "", "free-form"},
			{field.Secret, "masked"},
			{len(field.Aliases) > 0, "also " + codeList(field.Aliases)},
		} {
			if note.applies {
				notes = append(notes, note.text)
			}
		}
		fmt.Fprintf(&b, "%s- `%s` (%s): %s\n", indent, field.Name, strings.Join(notes, "; "), field.Doc)
		if inner := innerArguments(field.Type); inner != nil {
			b.WriteString(argumentList(inner, indent+"  "))
		}
	}
	if schema.Rest != nil {
		fmt.Fprintf(&b, "%s- any other name: %s\n", indent, schema.Rest.Doc)
	}
	return b.String()
}

func typeName(t reflect.Type) string {
	switch {
	case t == reflect.TypeFor[time.Duration]():
		return "seconds, or a time such as 5m"
	case t == reflect.TypeFor[*Dict](), t.Kind() == reflect.Map:
		return "mapping"
	case t.Kind() == reflect.Pointer:
		return typeName(t.Elem())
	case t.Kind() == reflect.Interface, decodesItself(t):
		return "value"
	case t.Kind() == reflect.Slice:
		return "list"
	case t.Kind() == reflect.Struct:
		return "mapping"
	case t.Kind() == reflect.Bool:
		return "true or false"
	case t.Kind() == reflect.String:
		return "text"
	}
	return "number"
}

// innerArguments is nil unless the type is a struct of arguments, or a list of those.
func innerArguments(t reflect.Type) *args.Schema {
	switch {
	case t == reflect.TypeFor[*Dict](), decodesItself(t):
	case t.Kind() == reflect.Pointer, t.Kind() == reflect.Slice:
		return innerArguments(t.Elem())
	case t.Kind() == reflect.Struct:
		return args.For(t)
	}
	return nil
}

func decodesItself(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[ArgDecoder]())
}

func codeList(names []string) string { return "`" + strings.Join(names, "`, `") + "`" }
