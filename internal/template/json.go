package template

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"

	"example.com/runner/internal/value"
)

// jsonWriter writes what Python's json module would, so that files match Ansible's byte for byte.
type jsonWriter struct {
	textBuilder
	comma, colon, indent   string
	multiline, sort, ascii bool
	key                    string // what is being written is under it
}

func toJSON(c *call, indent any, sortKeys bool) string {
	w := &jsonWriter{comma: ", ", colon: ": ", sort: truthy(c.argOr("sort_keys", sortKeys)), ascii: truthy(c.argOr("ensure_ascii", true))}
	if indent = c.argOr("indent", indent); indent != nil {
		var isText bool
		if w.indent, isText = indent.(string); !isText {
			w.indent = repeatText(" ", toInt(indent))
		}
		w.multiline, w.comma = true, ","
	}
	if separators := c.arg("separators"); separators != nil {
		w.comma, w.colon = toString(c.member(separators, 0)), toString(c.member(separators, 1))
	}
	w.write(plain(c.input), 0)
	return w.String()
}

var jsonWords = map[string]string{"None": "null", "True": "true", "False": "false", "nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}

// jsonScalar is a scalar as JSON spells it, without quotes.
func jsonScalar(v any) string {
	if _, isText := v.(string); !isText && jsonWords[text(v)] != "" {
		return jsonWords[text(v)]
	}
	return text(v)
}

func keysOf(d *value.Dict) []any {
	keys := make([]any, 0, d.Len())
	for key := range d.All() {
		keys = append(keys, key)
	}
	return keys
}

func (w *jsonWriter) write(v any, depth int) {
	switch v := v.(type) {
	case string:
		w.quote(v)
	case []any:
		w.sequence("[", "]", v, depth, func(item any) { w.write(item, depth+1) })
	case *value.Dict:
		keys := keysOf(v)
		if w.sort {
			slices.SortStableFunc(keys, func(a, b any) int { return strings.Compare(jsonScalar(a), jsonScalar(b)) })
		}
		w.sequence("{", "}", keys, depth, func(key any) {
			w.quote(jsonScalar(key))
			w.add(w.colon)
			item, _ := v.Get(key)
			outer := w.key
			w.key = text(key)
			w.write(item, depth+1)
			w.key = outer
		})
	case *value.Numeral:
		switch {
		case v.MeansNumber(w.key):
			w.add(jsonScalar(v.Number))
		case json.Valid([]byte(v.Typed)):
			w.add(v.Typed)
		default:
			panic(v.NeedsQuotes(w.key))
		}
	case value.Omit:
		fail("omit cannot be written")
	default:
		w.add(jsonScalar(v))
	}
}

func (w *jsonWriter) sequence(opening, closing string, all []any, depth int, write func(any)) {
	newLine := func(depth int) {
		if w.multiline && len(all) > 0 {
			w.add("\n", repeatText(w.indent, depth))
		}
	}
	w.add(opening)
	for i, item := range all {
		if i > 0 {
			w.add(w.comma)
		}
		newLine(depth + 1)
		write(item)
	}
	newLine(depth)
	w.add(closing)
}

func (w *jsonWriter) quote(s string) {
	w.add(`"`)
	for _, c := range s {
		if i := strings.IndexRune("\"\\\b\f\n\r\t", c); i >= 0 {
			w.add(`\`, `"\bfnrt`[i:i+1])
		} else if c < ' ' || c > '~' && w.ascii {
			for _, unit := range utf16.AppendRune(nil, c) {
				w.add(fmt.Sprintf(`\u%04x`, unit))
			}
		} else {
			w.add(string(c))
		}
	}
	w.add(`"`)
}
