package value

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
)

// From turns Go data into a value. A struct becomes a dict by its yaml tags ("omitempty" and
// "inline" included; embedded structs are inlined), and a map a dict with sorted keys.
func From(data any) any {
	return from(reflect.ValueOf(data))
}

func from(v reflect.Value) any {
	if !v.IsValid() {
		return nil
	}
	if v.CanInterface() {
		switch data := v.Interface().(type) {
		case *Dict:
			if data == nil {
				return &Dict{}
			}
			return data
		case *Template, *Numeral, Omit:
			return data
		case []string:
			items := make([]any, len(data))
			for i, text := range data {
				items[i] = text
			}
			return items
		case []byte:
			return string(data)
		case time.Time:
			return data.Format(time.RFC3339)
		case time.Duration:
			return data.Seconds()
		}
	}
	switch {
	case v.CanInt():
		return int(v.Int())
	case v.CanUint():
		return int(v.Uint())
	case v.CanFloat():
		return v.Float()
	}
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return from(v.Elem())
	case reflect.Bool:
		return v.Bool()
	case reflect.String:
		return v.String()
	case reflect.Slice, reflect.Array:
		items := make([]any, v.Len())
		for i := range items {
			items[i] = from(v.Index(i))
		}
		return items
	case reflect.Map:
		keys, d := v.MapKeys(), &Dict{}
		slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(Text(from(a)), Text(from(b))) })
		for _, key := range keys {
			d.Set(from(key), from(v.MapIndex(key)))
		}
		return d
	case reflect.Struct:
		return fromStruct(v)
	}
	return fmt.Sprint(v)
}

func fromStruct(v reflect.Value) *Dict {
	d := &Dict{}
	for i := range v.NumField() {
		field := v.Type().Field(i)
		name, options, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		switch {
		case name == "-" || !field.IsExported() && !field.Anonymous:
		case options == "inline" || field.Anonymous && name == "":
			inner, _ := from(v.Field(i)).(*Dict)
			d.Update(inner)
		case options == "omitempty" && v.Field(i).IsZero():
		case name == "":
			d.Set(strings.ToLower(field.Name), from(v.Field(i)))
		default:
			d.Set(name, from(v.Field(i)))
		}
	}
	return d
}

// Plain copies v with every dict as a map[string]any, for libraries that expect one.
func Plain(v any) any {
	switch v := v.(type) {
	case *Dict:
		plain := make(map[string]any, v.Len())
		for key, item := range v.All() {
			plain[Text(key)] = Plain(item)
		}
		return plain
	case []any:
		plain := make([]any, len(v))
		for i, item := range v {
			plain[i] = Plain(item)
		}
		return plain
	case *Template:
		return v.Source
	}
	return Bare(v)
}
