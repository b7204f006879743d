// Package args fills a module's typed argument struct from playbook values.
package args

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"example.com/runner/internal/diag"
)

// Field is one argument, as its struct tags describe it.
type Field struct {
	Name, Doc string
	Aliases   []string
	Choices   []string
	Default   string
	Required  bool
	Secret    bool
	// Positive refuses a number or a time that is not above zero.
	Positive bool
	// Variable and Derived say where a bound schema finds the value if the task gives none.
	Variable, Derived string
	// Title heads the section of a reference that starts with this field.
	Title string
	Tag   reflect.StructTag
	// Lazy arguments reach the module with their templates unevaluated.
	Lazy bool
	// FreeForm is "true" for the argument that takes a command, and "word" for one that takes a name.
	FreeForm string
	Type     reflect.Type

	index    []int
	keepText bool
	// keepsNumerals is for the engine's own arguments whose values become variables or are only shown.
	keepsNumerals bool
}

// Schema lists a struct's arguments.
type Schema struct {
	Fields []*Field
	// Rest, if set, takes all other arguments.
	Rest *Field

	structType reflect.Type
	byName     map[string]*Field
}

var schemas sync.Map // reflect.Type to *Schema

// For describes a struct type.
func For(structType reflect.Type) *Schema {
	if known, ok := schemas.Load(structType); ok {
		return known.(*Schema)
	}
	s := &Schema{structType: structType, byName: map[string]*Field{}}
	s.add(structType, nil)
	schemas.Store(structType, s)
	return s
}

func (s *Schema) add(structType reflect.Type, outer []int) {
	for i := range structType.NumField() {
		member := structType.Field(i)
		tag, index := member.Tag, append(slices.Clone(outer), i)
		name, options, _ := strings.Cut(tag.Get("yaml"), ",")
		if member.Type.Kind() == reflect.Struct && (options == "inline" || member.Anonymous && name == "") {
			first := len(s.Fields)
			if s.add(member.Type, index); tag.Get("title") != "" {
				s.Fields[first].Title = tag.Get("title")
			}
			continue
		}
		name = cmp.Or(name, tag.Get("var"))
		field := &Field{
			Positive: tag.Get("positive") == "true", Title: tag.Get("title"), Tag: tag,
			Name: name, Doc: tag.Get("doc"), Default: tag.Get("default"), FreeForm: tag.Get("freeform"),
			Aliases: commaList(tag.Get("aliases")), Choices: commaList(tag.Get("choices")),
			Required: tag.Get("required") == "true", Secret: tag.Get("secret") == "true", Lazy: tag.Get("lazy") == "true",
			Type: member.Type, index: index, keepText: tag.Get("split") == "false",
			keepsNumerals: tag.Get("numerals") == "keep" || tag.Get("lazy") == "true",
		}
		if member.Type.Kind() == reflect.String && field.Choices == nil {
			if enum, ok := reflect.Zero(member.Type).Interface().(interface{ Choices() []string }); ok {
				field.Choices = enum.Choices()
			}
		}
		switch {
		case options == "inline":
			s.Rest = field
		case name != "" && name != "-" && member.IsExported():
			s.Fields = append(s.Fields, field)
			for _, name := range append([]string{name}, field.Aliases...) {
				s.byName[name] = field
			}
		}
	}
}

func commaList(text string) []string {
	var items []string
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// Field finds an argument by its name or an alias.
func (s *Schema) Field(name string) *Field { return s.byName[name] }

// FreeForm is the argument that takes a task's bare string, or nil.
func (s *Schema) FreeForm() *Field {
	for _, field := range s.Fields {
		if field.FreeForm != "" {
			return field
		}
	}
	return nil
}

// CheckName refuses a name that is no argument.
func (s *Schema) CheckName(name string) error {
	if s.byName[name] != nil || s.Rest != nil {
		return nil
	}
	err := fmt.Errorf("unknown argument %q", name)
	var names, withAliases []string
	for _, field := range s.Fields {
		names = append(names, field.Name)
		withAliases = append(append(withAliases, field.Name), field.Aliases...)
	}
	switch {
	case len(names) == 0:
		return diag.Hint(err, "it takes no arguments")
	case diag.Nearest(name, withAliases) != "":
		return diag.Suggest(err, name, withAliases)
	}
	return diag.Hint(err, "the arguments are: %s", strings.Join(slices.Sorted(slices.Values(names)), ", "))
}

// Missing reports the first required argument for which given is false under all its names.
func (s *Schema) Missing(given func(name string) bool) error {
	for _, field := range s.Fields {
		switch {
		case !field.Required || given(field.Name) || slices.ContainsFunc(field.Aliases, given):
		case field.Variable != "":
			return diag.Hint(fmt.Errorf("%s is not set", field.Variable), "set it in the inventory, or give the argument %s: %s", field.Name, field.Doc)
		default:
			return diag.Hint(fmt.Errorf("the argument %q is required", field.Name), "add %s: %s", field.Name, field.Doc)
		}
	}
	return nil
}

// New is a pointer to a zero value of the schema's struct.
func (s *Schema) New() any { return reflect.New(s.structType).Interface() }
