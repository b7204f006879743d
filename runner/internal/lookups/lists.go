package lookups

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"example.com/runner/internal/args"
	"example.com/runner/internal/value"
)

const maxItems = 1_000_000

var errTooMany = fmt.Errorf("more than %d items", maxItems)

// flatten opens lists to the given depth; a negative one has no end.
func flatten(items []any, depth int) []any {
	flat := []any{}
	for _, item := range items {
		if inner, ok := item.([]any); ok && depth != 0 {
			flat = append(flat, flatten(inner, depth-1)...)
		} else {
			flat = append(flat, item)
		}
	}
	return flat
}

func indexed(terms []any) ([]any, error) {
	items := flatten(terms, 1)
	for i, item := range items {
		items[i] = []any{i, item}
	}
	return items, nil
}

func randomChoice(terms []any) ([]any, error) {
	if len(terms) == 0 {
		return terms, nil
	}
	return []any{terms[rand.IntN(len(terms))]}, nil
}

func entries(terms []any) ([]any, error) {
	items := []any{}
	for _, term := range terms {
		d, ok := term.(*value.Dict)
		if !ok {
			return nil, fmt.Errorf("expected a mapping, found %s", value.TypeName(term))
		}
		for key, v := range d.All() {
			items = append(items, value.NewDict("key", key, "value", v))
		}
	}
	return items, nil
}

func nested(terms []any) ([]any, error) {
	if len(terms) == 0 {
		return nil, errors.New("needs at least one list")
	}
	rows := []any{[]any{}}
	for _, term := range terms {
		choices, longer := flatten([]any{term}, 1), []any{}
		if len(rows)*len(choices) > maxItems {
			return nil, errTooMany
		}
		for _, row := range rows {
			for _, choice := range choices {
				longer = append(longer, slices.Concat(row.([]any), flatten([]any{choice}, 1)))
			}
		}
		rows = longer
	}
	return rows, nil
}

func together(terms []any) ([]any, error) {
	rows := []any{}
	for column, term := range terms {
		for i, item := range flatten([]any{term}, 1) {
			if i == len(rows) {
				rows = append(rows, make([]any, len(terms)))
			}
			rows[i].([]any)[column] = item
		}
	}
	for i, row := range rows {
		rows[i] = flatten(row.([]any), 1)
	}
	return rows, nil
}

func subelements(terms []any) ([]any, error) {
	var flags struct {
		SkipMissing bool `yaml:"skip_missing"`
	}
	if len(terms) < 2 || len(terms) > 3 {
		return nil, errors.New("needs a list, a key and optionally flags")
	}
	if err := args.Into(append(terms[2:len(terms):len(terms)], nil)[0], &flags); err != nil {
		return nil, err
	}
	parents := flatten(terms[:1], 1)
	if d, ok := terms[0].(*value.Dict); ok {
		parents = nil
		for _, parent := range d.All() {
			parents = append(parents, parent)
		}
	}
	rows := []any{}
	for _, parent := range parents {
		parent, v := takeOut(parent, strings.Split(value.Text(terms[1]), "."))
		children, isList := v.([]any)
		if !isList && (v != nil || !flags.SkipMissing) {
			return nil, fmt.Errorf("an item has no list under %q", value.Text(terms[1]))
		}
		for _, child := range children {
			rows = append(rows, []any{parent, child})
		}
	}
	return rows, nil
}

// takeOut returns a copy of v without what is at path, and that.
func takeOut(v any, path []string) (rest, taken any) {
	d, _ := v.(*value.Dict)
	inner, found := d.Get(path[0])
	if !found {
		return v, nil
	}
	if d = d.Clone(); len(path) == 1 {
		d.Delete(path[0])
		return d, inner
	}
	inner, taken = takeOut(inner, path[1:])
	d.Set(path[0], inner)
	return d, taken
}

var (
	shortSequence  = regexp.MustCompile(`^(?:(\d+)-)?(\d+)(?:/(\d+))?(?::(.+))?$`)
	sequenceFormat = regexp.MustCompile(`^[^%]*%[-0+ ]?\d{0,3}[dxXo][^%]*$`)
)

func sequences(_ Task, terms []any, options *value.Dict) (found []any, err error) {
	if len(terms) == 0 {
		terms = []any{""}
	}
	for _, term := range flatten(terms, 1) {
		more, err := sequence(value.Text(term), options.Clone())
		if err != nil {
			return nil, err
		}
		found = append(found, more...)
	}
	return found, nil
}

// sequence reads "start=1 end=5 stride=2 format=%02d", or its short form "1-5/2:%02d".
func sequence(term string, given *value.Dict) ([]any, error) {
	if match := shortSequence.FindStringSubmatch(term); match != nil {
		for i, name := range []string{"start", "end", "stride", "format"} {
			if match[i+1] != "" {
				given.Set(name, match[i+1])
			}
		}
	} else {
		for _, word := range args.Words(term) {
			given.Set(word.Name, word.Value)
		}
	}
	s, err := decode[struct {
		Start  int32  `yaml:"start" default:"1"`
		End    *int32 `yaml:"end"`
		Count  *int32 `yaml:"count"`
		Stride int32  `yaml:"stride" default:"1"`
		Format string `yaml:"format" default:"%d"`
	}](given)
	switch {
	case err != nil:
		return nil, err
	case (s.End == nil) == (s.Count == nil) || s.Stride == 0:
		return nil, errors.New("needs either end or count, and a stride other than 0")
	case !sequenceFormat.MatchString(s.Format):
		return nil, fmt.Errorf("the format %q needs one number, such as %%02d", s.Format)
	}
	var count int
	if s.Count != nil {
		count = int(*s.Count)
	} else if span := int(*s.End) - int(s.Start); span != 0 && span < 0 != (s.Stride < 0) {
		return nil, errors.New("the stride leads away from the end")
	} else {
		count = span/int(s.Stride) + 1
	}
	if count > maxItems {
		return nil, errTooMany
	}
	items := []any{}
	for i := range count {
		items = append(items, fmt.Sprintf(s.Format, int(s.Start)+i*int(s.Stride)))
	}
	return items, nil
}
