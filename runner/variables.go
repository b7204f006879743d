package runner

import (
	"cmp"
	"reflect"
	"slices"
	"sync"

	"example.com/runner/internal/args"
	"example.com/runner/internal/value"
)

// Variables are the inventory variables from which a family of modules takes its settings.
type Variables struct {
	declared reflect.Type
	derived  map[string]func(Reader) (any, error)
	bound    sync.Map // an argument struct's *args.Schema, to its bound one
}

// NewVariables declares each field of S that is tagged var:"name", with the other tags of an argument.
// The tag title, on a field or on an inlined struct, starts a section of their reference.
// derived computes the defaults that are more than one variable; nil means that there is none.
func NewVariables[S any](derived map[string]func(Reader) (any, error)) *Variables {
	return &Variables{declared: reflect.TypeFor[S](), derived: derived}
}

var declarations sync.Map // reflect.Type to *args.Schema

func declaredBy(structType reflect.Type) *args.Schema {
	known, ok := declarations.Load(structType)
	if !ok {
		known, _ = declarations.LoadOrStore(structType, args.Variables(structType))
	}
	return known.(*args.Schema)
}

// WithVariables has the module find the arguments that a task leaves out. One tagged var:"name" is
// read from that variable of the host, and takes its documentation, default and checks from the
// declaration. One tagged derive:"name" is computed, unless its variable is set.
func (m Module) WithVariables(v *Variables) Module {
	m.args, m.variables = v.bind(m.args), v
	return m
}

func (v *Variables) bind(schema *args.Schema) *args.Schema {
	known, ok := v.bound.Load(schema)
	if !ok {
		known, _ = v.bound.LoadOrStore(schema, schema.Bind(declaredBy(v.declared)))
	}
	return known.(*args.Schema)
}

// Arguments fills a pointer to a module's arguments as a task on h would, if it gave these.
func (v *Variables) Arguments(h Reader, given *Dict, into any) error {
	out := reflect.ValueOf(into).Elem()
	decoded, err := v.bind(args.For(out.Type())).DecodeWith(given, hostSource{h, v})
	out.Set(decoded)
	return err
}

// OfTask fills a pointer to the arguments that the current task would have on a Peer.
func (v *Variables) OfTask(peer Reader, into any) error {
	a := peer.call.attempt
	given, err := cmp.Or(a.bound, a.task).Arguments(peer.call.vars.env())
	if err != nil {
		return err
	}
	return v.Arguments(peer, given, into)
}

// Vars reads the named variables into a pointer to the struct that declares them. Its other fields stay as they are.
func (h Reader) Vars(into any, names ...string) error {
	out := reflect.ValueOf(into).Elem()
	return declaredBy(out.Type()).Read(hostSource{h: h}, out, names)
}

// hostSource supplies arguments from one host's variables.
type hostSource struct {
	h         Reader
	variables *Variables
}

func (s hostSource) Variable(name string, secret bool) (v any, err error) {
	if _, err = s.h.call.vars.variable(&v, name); secret && v != nil {
		s.h.call.vars.run.secrets.AddAll(v)
	}
	return v, err
}

func (s hostSource) Derived(name string) (any, error) {
	v, err := s.variables.derived[name](s.h)
	return value.From(v), err
}

// variables lists each set that a module reads.
func (i inspector) variables() (all []*Variables) {
	for _, m := range i.options.Modules {
		if m.variables != nil && !slices.Contains(all, m.variables) {
			all = append(all, m.variables)
		}
	}
	return all
}

func variableFields(all []*Variables) (fields []*args.Field) {
	for _, v := range all {
		fields = append(fields, declaredBy(v.declared).Fields...)
	}
	return fields
}

func variableNames(all []*Variables) (names []string) {
	for _, field := range variableFields(all) {
		names = append(names, field.Name)
	}
	return names
}

// NewArguments is a pointer to a zero value of the module's arguments, for Variables.Arguments.
func (m Module) NewArguments() any { return m.args.New() }
