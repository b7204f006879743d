package args

import (
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
)

// Error is a problem with the argument Name.
type Error struct {
	Name string
	Err  error
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

type decoder interface{ DecodeArg(v any) error }

type validator interface{ Validate() error }

// Decode makes the struct from the given arguments, and has it validate itself.
func (s *Schema) Decode(given *value.Dict) (reflect.Value, error) { return s.DecodeWith(given, nil) }

// DecodeWith is Decode for a bound schema: source supplies the arguments that are not given.
func (s *Schema) DecodeWith(given *value.Dict, source Source) (reflect.Value, error) {
	out := reflect.New(s.structType).Elem()
	rest, setAs := &value.Dict{}, map[*Field]string{}
	for key, v := range given.All() {
		name := value.Text(key)
		if err := s.CheckName(name); err != nil {
			return out, &Error{name, err}
		}
		field := s.byName[name]
		switch {
		case field == nil:
			rest.Set(name, v)
		case v == nil:
		case setAs[field] != "":
			return out, &Error{name, fmt.Errorf("%q and %q are the same argument; give one", setAs[field], name)}
		default:
			setAs[field] = name
			if err := field.decode(v, out.FieldByIndex(field.index)); err != nil {
				return out, &Error{name, err}
			}
		}
	}
	if err := s.supply(source, out, setAs); err != nil {
		return out, err
	}
	if err := s.Missing(func(name string) bool { return setAs[s.byName[name]] != "" }); err != nil {
		return out, err
	}
	for _, field := range s.Fields {
		if field.Default != "" && setAs[field] == "" {
			if err := field.decode(field.Default, out.FieldByIndex(field.index)); err != nil {
				return out, err
			}
		}
	}
	if s.Rest != nil {
		if err := s.Rest.read(rest, out.FieldByIndex(s.Rest.index)); err != nil {
			return out, err
		}
	}
	if v, ok := out.Addr().Interface().(validator); ok {
		return out, s.nameVariables(v.Validate(), setAs)
	}
	return out, nil
}

// Check reports whether v would do for this argument.
func (f *Field) Check(v any) error {
	if v == nil {
		return nil
	}
	return f.decode(v, reflect.New(f.Type).Elem())
}

func (f *Field) decode(v any, out reflect.Value) error {
	v, err := f.choose(v)
	if text, ok := v.(string); ok && f.keepText {
		v = []any{text}
	}
	if err == nil {
		err = f.read(value.Copy(v), out) // v may be a variable's own, and a module may change what it gets
	}
	switch {
	case err == nil && f.Positive && out.Int() <= 0:
		return fmt.Errorf("%s must be more than zero", f.Name)
	case err == nil:
		return nil
	case f.Secret && f.Type.Kind() == reflect.String:
		return fmt.Errorf("%s: expected text, found %s", f.Name, value.TypeName(v))
	}
	return fmt.Errorf("%s: %w", f.Name, err)
}

func (f *Field) read(v any, out reflect.Value) error {
	if f.keepsNumerals {
		return Into(v, out.Addr().Interface())
	}
	if out.Kind() == reflect.Interface {
		var err error
		if v, err = untyped(v, f.Name); err != nil {
			return err
		}
	}
	return decode(v, out)
}

// choose splits the text of a list once: an item that is no choice would be split for ever.
func (f *Field) choose(v any) (any, error) {
	if text, ok := v.(string); ok && len(f.Choices) > 0 && f.Type.Kind() == reflect.Slice {
		v = value.From(commaList(text))
	}
	return f.chooseItem(v)
}

// chooseItem also undoes YAML's reading of a choice such as "yes" or "off" as a boolean.
func (f *Field) chooseItem(v any) (any, error) {
	if len(f.Choices) == 0 || slices.Contains(f.Choices, value.Text(v)) {
		return v, nil
	}
	switch v := v.(type) {
	case *value.Numeral:
		return f.chooseItem(v.Number)
	case []any:
		for _, item := range v {
			if _, err := f.chooseItem(item); err != nil {
				return nil, err
			}
		}
		return v, nil
	case bool:
		for _, choice := range f.Choices {
			if meaning, err := value.Bool(choice); err == nil && meaning == v {
				return choice, nil
			}
		}
	}
	return nil, diag.Suggest(fmt.Errorf("%s is not one of %s", value.Repr(v), strings.Join(f.Choices, ", ")),
		value.Text(v), f.Choices)
}

// Into reads v into a pointer to any type that an argument can have. An any, a list of them or a
// dict keeps its numerals.
func Into(v, pointer any) error {
	if v == nil {
		return nil
	}
	if kept, err := keep(v, pointer); kept {
		return err
	}
	return ForModule(v, pointer)
}

// ForModule is Into without numerals in the result.
func ForModule(v, pointer any) error { return decode(v, reflect.ValueOf(pointer).Elem()) }

func decode(v any, out reflect.Value) (err error) {
	if v == nil {
		return nil
	}
	switch out := out.Addr().Interface().(type) {
	case decoder:
		return decodeOwn(v, out)
	case *any:
		*out, err = untyped(v, "")
		return err
	case **value.Dict:
		*out, err = untypedMapping(v)
		return err
	case *map[string]any:
		d, err := untypedMapping(v)
		*out = value.Plain(d).(map[string]any)
		return err
	case *time.Duration:
		return duration(v, out)
	}
	switch out.Kind() {
	case reflect.Pointer:
		out.Set(reflect.New(out.Type().Elem()))
		return decode(v, out.Elem())
	case reflect.Slice:
		return decodeList(v, out)
	case reflect.Map, reflect.Struct:
		d, err := mapping(v)
		if err != nil {
			return err
		}
		return decodeMapping(d, out)
	}
	return decodeScalar(v, out)
}

func decodeScalar(v any, out reflect.Value) error {
	if kind := value.TypeName(v); kind == "list" || kind == "dict" {
		return fmt.Errorf("expected a single value, found a %s", kind)
	}
	text := strings.TrimSpace(value.Text(value.Bare(v)))
	switch {
	case out.Kind() == reflect.String:
		out.SetString(value.Text(v))
	case out.Kind() == reflect.Bool:
		b, err := value.Bool(v)
		out.SetBool(b)
		return err
	case out.CanInt():
		n, err := strconv.ParseInt(wholeNumber(text), 0, out.Type().Bits())
		if err != nil {
			return fmt.Errorf("%s is not a whole number", value.Repr(v))
		}
		out.SetInt(n)
	case out.CanUint():
		n, err := strconv.ParseUint(wholeNumber(text), 0, out.Type().Bits())
		if err != nil {
			return fmt.Errorf("%s is not a whole number in range", value.Repr(v))
		}
		out.SetUint(n)
	case out.CanFloat():
		f, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return fmt.Errorf("%s is not a number", value.Repr(v))
		}
		out.SetFloat(f)
	default:
		return fmt.Errorf("an argument cannot have the type %s", out.Type())
	}
	return nil
}

var decimalForm = regexp.MustCompile(`^([-+]?)(?:0_?)*([0-9][0-9_]*)(\.0+)?$`)

// wholeNumber readies text for Go's parser, which also takes the 1_000 and 0x1F that a numeral prints
// as. In text, a leading zero does not mean octal.
func wholeNumber(text string) string { return decimalForm.ReplaceAllString(text, "$1$2") }

func decodeList(v any, out reflect.Value) error {
	items, isList := v.([]any)
	if text, isText := v.(string); isText && out.Type().Elem().Kind() != reflect.Interface && out.Type().Elem().Kind() != reflect.Struct {
		items = value.From(commaList(text)).([]any)
	} else if !isList {
		items = []any{v}
	}
	out.Set(reflect.MakeSlice(out.Type(), len(items), len(items)))
	for i, item := range items {
		if err := decode(item, out.Index(i)); err != nil {
			return fmt.Errorf("item %d: %w", i+1, err)
		}
	}
	return nil
}

func decodeMapping(d *value.Dict, out reflect.Value) error {
	if out.Kind() == reflect.Struct {
		decoded, err := For(out.Type()).Decode(d)
		out.Set(decoded)
		return err
	}
	out.Set(reflect.MakeMapWithSize(out.Type(), d.Len()))
	for key, item := range d.All() {
		entry := reflect.New(out.Type().Elem()).Elem()
		if err := decode(item, entry); err != nil {
			return fmt.Errorf("%s: %w", value.Text(key), err)
		}
		out.SetMapIndex(reflect.ValueOf(value.Text(key)).Convert(out.Type().Key()), entry)
	}
	return nil
}

// mapping also takes JSON text, which is what "-e labels={...}" gives.
func mapping(v any) (*value.Dict, error) {
	if text, ok := v.(string); ok {
		if parsed, err := value.ParseTypedJSON([]byte(text)); err == nil {
			v = parsed
		}
	}
	d, ok := v.(*value.Dict)
	if !ok {
		return nil, fmt.Errorf("expected a mapping, found %s", value.TypeName(v))
	}
	return d, nil
}

func untypedMapping(v any) (*value.Dict, error) {
	d, err := mapping(v)
	if err != nil {
		return nil, err
	}
	settled, err := untyped(d, "")
	return settled.(*value.Dict), err
}

func duration(v any, out *time.Duration) error {
	text := strings.TrimSpace(value.Text(value.Bare(v)))
	d, err := time.ParseDuration(text)
	if seconds, notNumber := strconv.ParseFloat(text, 64); notNumber == nil && math.Abs(seconds) < 9e9 {
		d, err = time.Duration(seconds*float64(time.Second)), nil
	}
	if err != nil || d < 0 {
		return fmt.Errorf("%s is not a number of seconds or a time such as 5m", value.Repr(v))
	}
	*out = d
	return nil
}
