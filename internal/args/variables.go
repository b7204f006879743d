package args

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"

	"example.com/runner/internal/diag"
)

// Source finds the values of arguments that a task leaves out. Nil means that there is none.
type Source interface {
	Variable(name string, secret bool) (any, error)
	Derived(name string) (any, error)
}

// Variables describes a struct whose fields declare inventory variables. Its fields are named after those.
func Variables(structType reflect.Type) *Schema {
	return For(structType).mapped(func(f *Field) {
		f.Name, f.Aliases = f.Tag.Get("var"), nil
		f.Variable = f.Name
	})
}

// Bind makes the tags var and derive take effect. An argument gets what it lacks from its variable's declaration.
func (s *Schema) Bind(variables *Schema) *Schema {
	return s.mapped(func(f *Field) {
		if f.Variable, f.Derived = f.Tag.Get("var"), f.Tag.Get("derive"); f.Variable == "" {
			return
		}
		declared := variables.Field(f.Variable)
		if declared == nil {
			panic(fmt.Sprintf("%s names the variable %s, which is not declared", s.structType, f.Variable))
		}
		f.Doc, f.Default = cmp.Or(f.Doc, declared.Doc), declared.Default
		f.Secret, f.Positive = f.Secret || declared.Secret, declared.Positive
		if f.Choices == nil {
			f.Choices = declared.Choices
		}
	})
}

func (s *Schema) mapped(change func(*Field)) *Schema {
	copied := &Schema{Rest: s.Rest, structType: s.structType, byName: map[string]*Field{}}
	for _, original := range s.Fields {
		field := *original
		change(&field)
		copied.Fields = append(copied.Fields, &field)
		for _, name := range append([]string{field.Name}, field.Aliases...) {
			copied.byName[name] = &field
		}
	}
	return copied
}

// Supplied reports whether a Source may have the argument's value.
func (f *Field) Supplied() bool { return f.Variable != "" || f.Derived != "" }

// Read fills the named variables of a struct that Variables describes, and reports every mistake.
func (s *Schema) Read(source Source, out reflect.Value, names []string) error {
	var findings []error
	for _, name := range names {
		field := s.byName[name]
		if field == nil {
			panic(fmt.Sprintf("%s does not declare the variable %s", s.structType, name))
		}
		setAs, err := field.supply(source, out)
		if setAs == "" && err == nil && field.Default != "" {
			err = field.decode(field.Default, out.FieldByIndex(field.index))
		}
		findings = append(findings, err)
	}
	return errors.Join(findings...)
}

func (s *Schema) supply(source Source, out reflect.Value, setAs map[*Field]string) error {
	var findings []error
	for _, field := range s.Fields {
		if source != nil && field.Supplied() && setAs[field] == "" {
			name, err := field.supply(source, out)
			setAs[field], findings = name, append(findings, err)
		}
	}
	return errors.Join(findings...)
}

// supply returns the name under which it found a value, or "".
func (f *Field) supply(source Source, out reflect.Value) (setAs string, err error) {
	var v any
	named := *f
	if f.Variable != "" {
		v, err = source.Variable(f.Variable, f.Secret)
	}
	if v != nil {
		named.Name = f.Variable
	} else if err == nil && f.Derived != "" {
		v, err = source.Derived(f.Derived)
	}
	if err != nil || v == nil {
		return "", err
	}
	return named.Name, named.decode(v, out.FieldByIndex(f.index))
}

var words = regexp.MustCompile(`\w+`)

// nameVariables puts a variable's name before each finding that speaks of the argument which it supplied.
func (s *Schema) nameVariables(err error, setAs map[*Field]string) error {
	findings := diag.Split(err)
	for i, finding := range findings {
		said := words.FindAllString(finding.Error(), -1)
		for _, word := range said {
			if field := s.byName[word]; field != nil && field.Variable != "" && setAs[field] == field.Variable && !slices.Contains(said, field.Variable) {
				findings[i] = fmt.Errorf("%s: %w", field.Variable, finding)
				break
			}
		}
	}
	if len(findings) == 1 {
		return findings[0]
	}
	return errors.Join(findings...)
}
