package playbook

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"example.com/runner/internal/args"
	"example.com/runner/internal/diag"
	"example.com/runner/internal/template"
	"example.com/runner/internal/value"
	"example.com/runner/internal/yamlfile"
)

// arguments reads a module's arguments in any of Ansible's forms, and checks their templates.
func (p *parser) arguments(module Module, call yamlfile.Pair, extra *yamlfile.Node, defaults []Setting) Args {
	a := Args{Schema: module.Args, Named: &value.Dict{}, Defaults: defaults,
		positions: map[string]diag.Pos{}, keys: map[string]diag.Pos{}}
	before := len(p.problems)
	fail := func(pos diag.Pos, err error) { p.fail(pos, about(module.Name, err)) }
	for _, node := range []*yamlfile.Node{extra, call.Value} {
		if node.Null() {
			continue
		}
		pairs := node.Pairs
		switch node.Kind {
		case yamlfile.List:
			fail(node.Pos, diag.Hint(errors.New("expected arguments, found a list"), "remove the \"- \" before them"))
		case yamlfile.Scalar:
			var rest *yamlfile.Node
			pairs, rest = splitArguments(module.Args, node, node == call.Value)
			if rest != nil && !value.Literal(rest.Scalar) {
				p.fail(node.Pos, template.Check(rest.Scalar))
				a.Whole = append(a.Whole, Setting{rest.Scalar, node.Pos})
			} else if rest != nil {
				fail(node.Pos, diag.Hint(fmt.Errorf("expected name=value, found %q", rest.Text),
					"quote a value that has spaces, or write the arguments as a mapping"))
			}
		}
		for _, pair := range pairs {
			v := pair.Value.Value()
			a.Named.Set(pair.Key.Scalar, v)
			a.positions[pair.Name()], a.keys[pair.Name()] = pair.Value.Pos, pair.Key.Pos
			field := module.Args.Field(pair.Name())
			switch {
			case field != nil && field.Lazy && field.Name == "that":
				p.conditions(new([]Setting))(pair.Value)
			case !value.Literal(v):
				p.fail(pair.Value.Pos, template.Check(v))
			}
		}
	}
	a.unreadable = len(p.problems) > before
	return a
}

// about puts the module's name before each finding, after its position.
func about(module string, err error) error {
	var findings []error
	for _, finding := range diag.Split(err) {
		if _, located := diag.PosOf(finding); !located {
			finding = fmt.Errorf("%s: %w", module, finding)
		}
		findings = append(findings, finding)
	}
	return errors.Join(findings...)
}

// splitArguments reads `a=1 b=2`. What is left goes to the free-form argument, or is returned.
func splitArguments(schema *args.Schema, node *yamlfile.Node, mayBeFreeForm bool) (pairs []yamlfile.Pair, rest *yamlfile.Node) {
	freeForm := schema.FreeForm()
	if !mayBeFreeForm {
		freeForm = nil
	}
	rest = node
	if t, ok := node.Scalar.(*value.Template); !ok || !t.Native && t.Decrypt == nil {
		var left strings.Builder
		from := 0
		for _, word := range args.Words(node.Text) {
			if word.Name != "" && (freeForm == nil || liftable(schema.Field(word.Name))) {
				pairs = append(pairs, yamlfile.Pair{Key: textNode(word.Name, node), Value: textNode(word.Value, node)})
				left.WriteString(strings.TrimSuffix(node.Text[from:word.Start], " "))
				from = word.End
			}
		}
		text := left.String() + node.Text[from:]
		if len(pairs) > 0 || freeForm == nil {
			text = strings.TrimSpace(text)
		}
		if text == "" {
			return pairs, nil
		}
		rest = textNode(text, node)
	}
	if freeForm == nil {
		return pairs, rest
	}
	return append(pairs, yamlfile.Pair{Key: textNode(freeForm.Name, node), Value: rest}), nil
}

// liftable keeps a script's own "cmd=..." and "argv=..." assignments in the script.
func liftable(field *args.Field) bool {
	return field != nil && field.FreeForm != "true" && field.Type.Kind() != reflect.Slice
}

// Eval evaluates the arguments, apart from the lazy ones.
func (a Args) Eval(env template.Env) (*value.Dict, error) {
	given := &value.Dict{}
	for _, whole := range a.Whole {
		v, err := env.Eval(whole.Value)
		if err != nil {
			return nil, err
		}
		d, ok := v.(*value.Dict)
		if !ok {
			return nil, diag.Errorf(whole.Pos, "expected a mapping of arguments, found %s", value.TypeName(v))
		}
		// Text that a variable supplied must not be taken for an expression that the user wrote.
		if slices.ContainsFunc(d.Keys(), a.lazy) {
			return nil, diag.Errorf(whole.Pos, "this module's arguments must be written out in the task")
		}
		given.Update(d)
	}
	for key, v := range a.Named.All() {
		name, err := env.Eval(key)
		if err == nil && !a.lazy(value.Text(key)) {
			v, err = env.Eval(v)
		}
		if err != nil {
			return nil, err
		}
		if _, omitted := v.(value.Omit); !omitted {
			given.Set(value.Text(name), v)
		}
	}
	if len(a.Defaults) == 0 {
		return given, nil
	}
	return given, a.addDefaults(env, given, slices.Concat(given.Keys(), a.Named.Keys()))
}

func (a Args) lazy(name string) bool {
	field := a.Schema.Field(name)
	return field != nil && field.Lazy
}

// Decode makes the module's struct. An error about one argument gets that argument's position.
func (a Args) Decode(given *value.Dict, source args.Source) (reflect.Value, error) {
	decoded, err := a.Schema.DecodeWith(given, source)
	if e, ok := errors.AsType[*args.Error](err); ok {
		err = diag.At(a.positions[e.Name], err)
	}
	return decoded, err
}

// Into evaluates and decodes the arguments of one of the engine's own directives.
func Into[T any](a Args, env template.Env) (T, error) {
	var typed T
	given, err := a.Eval(env)
	if err != nil {
		return typed, err
	}
	decoded, err := a.Decode(given, nil)
	if err != nil {
		return typed, err
	}
	return decoded.Interface().(T), nil
}
