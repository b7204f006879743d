package runner

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"example.com/runner/internal/args"
	"example.com/runner/internal/diag"
	"example.com/runner/runner/internal/bridge"
)

// Reference describes modules and their arguments in Markdown: those named, or else all of
// modules and the engine's own.
func Reference(modules []Module, names ...string) (string, error) {
	return ReferenceWith(Config{}, modules, names...)
}

// ReferenceWith also finds a module that is not built in where config says, and in the current folder's library.
func ReferenceWith(config Config, modules []Module, names ...string) (string, error) {
	modules = slices.Concat(engineModules(), modules)
	slices.SortFunc(modules, func(a, b Module) int { return strings.Compare(a.name, b.name) })
	known := make([]string, len(modules))
	for i, module := range modules {
		known[i] = module.name
	}
	if len(names) == 0 {
		names = known
	}
	var sections []string
	for _, name := range names {
		short := strings.TrimPrefix(name, "ansible.builtin.")
		i := slices.IndexFunc(modules, func(m Module) bool { return m.name == short || slices.Contains(m.aliases, short) })
		if i >= 0 {
			sections = append(sections, modules[i].reference())
			continue
		}
		catalog := newCatalog(config)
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
	return text + "\n"
}

func argumentList(schema *args.Schema, indent string) string {
	var b strings.Builder
	for _, field := range schema.Fields {
		kind, inner := describeType(field.Type)
		notes := []string{kind}
		if len(field.Choices) > 0 {
			notes[0] = codeList(field.Choices)
		}
		for _, note := range []struct {
			applies bool
			text    string
		}{
			{field.Required, "required"},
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
		if inner != nil {
			b.WriteString(argumentList(inner, indent+"  "))
		}
	}
	if schema.Rest != nil {
		fmt.Fprintf(&b, "%s- any other name: %s\n", indent, schema.Rest.Doc)
	}
	return b.String()
}

// describeType also returns the arguments inside a type that has some.
func describeType(t reflect.Type) (string, *args.Schema) {
	switch {
	case t == reflect.TypeFor[time.Duration]():
		return "seconds, or a time such as 5m", nil
	case t == reflect.TypeFor[*Dict](), t.Kind() == reflect.Map:
		return "mapping", nil
	case t.Kind() == reflect.Pointer:
		return describeType(t.Elem())
	case t.Kind() == reflect.Interface, reflect.PointerTo(t).Implements(reflect.TypeFor[ArgDecoder]()):
		return "value", nil
	case t.Kind() == reflect.Slice:
		_, inner := describeType(t.Elem())
		return "list", inner
	case t.Kind() == reflect.Struct:
		return "mapping", args.For(t)
	case t.Kind() == reflect.Bool:
		return "true or false", nil
	case t.Kind() == reflect.String:
		return "text", nil
	}
	return "number", nil
}

func codeList(names []string) string { return "`" + strings.Join(names, "`, `") + "`" }
