// Package schema describes playbooks and inventories in JSON Schema, for editors. It accepts all
// that the loader does, so it is looser: any value may be a template, and nothing is required.
package schema

import (
	"reflect"
	"strings"

	"example.com/runner/internal/args"
	"example.com/runner/internal/value"
)

// Schema is the part of draft 7 that we use.
type Schema struct {
	Dialect     string `json:"$schema,omitempty"`
	Title       string `json:"title,omitempty"`
	Ref         string `json:"$ref,omitempty"`
	Description string `json:"description,omitempty"`
	Default     string `json:"default,omitempty"`

	Type     []string  `json:"type,omitempty"`
	Enum     []string  `json:"enum,omitempty"`
	Pattern  string    `json:"pattern,omitempty"`
	Required []string  `json:"required,omitempty"`
	AnyOf    []*Schema `json:"anyOf,omitempty"`
	AllOf    []*Schema `json:"allOf,omitempty"`
	If       *Schema   `json:"if,omitempty"`
	Then     *Schema   `json:"then,omitempty"`
	Else     *Schema   `json:"else,omitempty"`

	Items             *Schema    `json:"items,omitempty"`
	Properties        properties `json:"properties,omitempty"`
	PatternProperties properties `json:"patternProperties,omitempty"`
	// Additional is false or a *Schema.
	Additional  any        `json:"additionalProperties,omitempty"`
	Definitions properties `json:"definitions,omitempty"`
}

type properties map[string]*Schema

const (
	dialect    = "http://json-schema.org/draft-07/schema#"
	isTemplate = `\{[{%]`
)

func ref(name string) *Schema { return &Schema{Ref: "#/definitions/" + name} }

func ofType(types ...string) *Schema { return &Schema{Type: append(types, "null")} }

func listOf(item *Schema) *Schema { return &Schema{Type: []string{"array", "null"}, Items: item} }

// closed is a mapping with no other keys.
func closed(keys properties) *Schema {
	return &Schema{Type: []string{"object"}, Properties: keys, Additional: false}
}

// described copies s. Draft 7 ignores whatever stands beside a reference.
func (s Schema) described(text string) *Schema {
	if s.Ref != "" {
		s = Schema{AllOf: []*Schema{{Ref: s.Ref}}}
	}
	s.Description = text
	return &s
}

// Editors read YAML 1.2, in which yes and off are text.
func flag() *Schema { return ref("flag") }

func text() *Schema { return ofType("string", "number", "boolean") }

func number() *Schema { return ofType("number", "string") }

func mapping() *Schema { return ofType("object", "string") }

func oneOrMany() *Schema { return ofType("array", "string", "number", "boolean") }

func choice(choices ...string) *Schema {
	computed := &Schema{Type: []string{"string", "null"}, Pattern: isTemplate}
	for _, choice := range choices {
		if _, err := value.Bool(choice); err == nil || strings.Trim(choice, "0123456789") == "" {
			computed.Type = []string{"string", "null", "boolean", "number"} // unquoted, it is no text
		}
	}
	return &Schema{AnyOf: []*Schema{{Enum: choices}, computed}}
}

func common() properties {
	return properties{"flag": {Type: []string{"boolean", "string", "number", "null"},
		Pattern: isTemplate + `|^([Yy](es|ES)?|[Nn][Oo]?|[Oo]([Nn]|ff|FF)|[Tt](rue|RUE)?|[Ff](alse|ALSE)?|[01])$`}}
}

// arguments describes a module's arguments, which may also be one line of text.
func arguments(of *args.Schema) *Schema {
	s := &Schema{Type: []string{"object", "string", "number", "boolean", "null"}, Properties: properties{}}
	if of.Rest == nil {
		s.Additional = false
	}
	for _, field := range of.Fields {
		described := fieldSchema(field).described(field.Doc)
		described.Default = field.Default
		for _, name := range append([]string{field.Name}, field.Aliases...) {
			s.Properties[name] = described
		}
	}
	return s
}

func fieldSchema(field *args.Field) *Schema {
	switch {
	case len(field.Choices) == 0:
		return typeSchema(field.Type)
	case field.Type.Kind() == reflect.Slice:
		return &Schema{Type: []string{"array", "string", "null"}, Items: choice(field.Choices...)}
	}
	return choice(field.Choices...)
}

func typeSchema(t reflect.Type) *Schema {
	if reflect.PointerTo(t).Implements(reflect.TypeFor[interface{ DecodeArg(v any) error }]()) || t.Kind() == reflect.Interface {
		return &Schema{}
	}
	switch {
	case t == reflect.TypeFor[*value.Dict](), t.Kind() == reflect.Map:
		return mapping()
	case t.Kind() == reflect.Pointer:
		return typeSchema(t.Elem())
	case t.Kind() == reflect.Slice:
		return &Schema{Items: typeSchema(t.Elem())} // one item may stand alone
	case t.Kind() == reflect.Struct:
		return arguments(args.For(t))
	case t.Kind() == reflect.Bool:
		return flag()
	case t.Kind() == reflect.String:
		return text()
	}
	return number()
}
