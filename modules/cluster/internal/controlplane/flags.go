package controlplane

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"example.com/runner/internal/value"
	"example.com/runner/modules/internal/lists"
	"example.com/runner/runner"
)

// Flag is one of a component's, without its dashes.
type Flag struct {
	Name, Value string
	// unlisted means that the user vouches for it.
	unlisted bool
}

func (f Flag) String() string { return f.Name + "=" + f.Value }

// ParseFlag reads name=value, with or without dashes. A bare name is true.
func ParseFlag(text string) Flag {
	name, given, hasValue := strings.Cut(strings.TrimLeft(text, "-"), "=")
	if !hasValue {
		given = "true"
	}
	return Flag{Name: name, Value: given}
}

// Flags are sorted by name, so that reordering an inventory restarts nothing.
type Flags []Flag

var flagName = regexp.MustCompile(`^[a-z][a-z0-9]*([-_][a-z0-9]+)*$`)

// DecodeArg reads a mapping of names to values, or to lists of values.
func (f *Flags) DecodeArg(v any) error {
	mapping, isMapping := v.(*runner.Dict)
	if !isMapping {
		return runner.Hint(errors.New("it is not a mapping of flags to values"), "write it like {v: 2, profiling: false}")
	}
	*f = nil
	for key, given := range mapping.All() {
		name, unlisted := strings.CutPrefix(value.Text(key), "--")
		if !flagName.MatchString(name) {
			return runner.Hint(fmt.Errorf("%q is not the name of a flag", value.Text(key)), "write it like {v: 2, profiling: false}")
		} else if f.Has(name) {
			return fmt.Errorf("%s is given twice", name)
		}
		for _, item := range lists.OneOrMore(given) {
			text, ok := flagText(item)
			if !ok {
				return runner.Hint(fmt.Errorf("the value of %s is not one line of text, a number, true or false", name), `for an empty value write ""`)
			}
			*f = append(*f, Flag{name, text, unlisted})
		}
	}
	slices.SortStableFunc(*f, func(a, b Flag) int { return cmp.Compare(a.Name, b.Name) })
	return nil
}

func flagText(v any) (string, bool) {
	switch v := v.(type) {
	case string:
		return v, !strings.ContainsFunc(v, unicode.IsControl)
	case bool:
		return strconv.FormatBool(v), true
	case int:
		return strconv.Itoa(v), true
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64), true
	}
	return "", false
}

// Has reports whether the flag is among them.
func (f Flags) Has(name string) bool {
	return slices.ContainsFunc(f, func(flag Flag) bool { return flag.Name == name })
}

// Last is the value that counts for a flag which takes one.
func (f Flags) Last(name string) (last string) {
	for _, flag := range f {
		if flag.Name == name {
			last = flag.Value
		}
	}
	return last
}

// Items is the values of a flag which takes a list.
func (f Flags) Items(name string) (items []string) {
	for _, flag := range f {
		if flag.Name == name {
			items = append(items, strings.FieldsFunc(flag.Value, func(r rune) bool { return r == ',' || r == ' ' })...)
		}
	}
	return items
}
