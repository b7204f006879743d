package bridge

import (
	"reflect"

	"example.com/runner/internal/args"
	"example.com/runner/internal/value"
)

var anyArguments = args.For(reflect.TypeFor[struct {
	All *value.Dict `yaml:",inline"`
}]())

// Settle reads each number such as 022 or 1.10 as the type that its argument is documented to have.
// Where that does not say whether text or a number is meant, it asks for quotes.
func (m *Module) Settle(given *value.Dict) (*value.Dict, error) {
	settled, err := anyArguments.Decode(given.Map(func(name, v any) any {
		n, isNumeral := v.(*value.Numeral)
		if !isNumeral {
			return v
		}
		switch option, documented := m.Documentation().option(value.Text(name)); {
		case option.Type == "int" || option.Type == "float":
			return n.Number
		case documented && !n.IsMode(value.Text(name)):
			return n.Typed
		}
		return v
	}))
	return settled.Field(0).Interface().(*value.Dict), err
}
