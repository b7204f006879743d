package value

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"example.com/runner/internal/diag"
)

// MarshalJSON writes the entries in order.
func (d *Dict) MarshalJSON() ([]byte, error) { return appendJSON(nil, d) }

func appendJSON(out []byte, v any) ([]byte, error) {
	var err error
	switch v := v.(type) {
	case *Dict:
		out = append(out, '{')
		for key, item := range v.All() {
			out, _ = appendJSON(out, Text(key)) // a string cannot fail
			if out, err = appendJSON(append(out, ':'), item); err != nil {
				return nil, err
			}
			out = append(out, ',')
		}
		return append(bytes.TrimSuffix(out, []byte(",")), '}'), nil
	case []any:
		out = append(out, '[')
		for _, item := range v {
			if out, err = appendJSON(out, item); err != nil {
				return nil, err
			}
			out = append(out, ',')
		}
		return append(bytes.TrimSuffix(out, []byte(",")), ']'), nil
	case *Template:
		return appendJSON(out, v.Source)
	case string:
		if !strings.ContainsFunc(v, func(c rune) bool { return c < ' ' || c > '~' || c == '"' || c == '\\' }) {
			return append(append(append(out, '"'), v...), '"'), nil
		}
	case int:
		return strconv.AppendInt(out, int64(v), 10), nil
	case float64:
		if math.IsInf(v, 0) || math.IsNaN(v) {
			return appendJSON(out, Text(v))
		}
		return append(out, Text(v)...), nil
	}
	buffer := bytes.NewBuffer(out)
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	err = encoder.Encode(v)
	return bytes.TrimSuffix(buffer.Bytes(), []byte("\n")), err
}

// ParseJSON reads one JSON document, keeping the order of keys and whole numbers whole.
func ParseJSON(data []byte) (any, error) { return parseJSON(data, false) }

// ParseTypedJSON is ParseJSON for what a user typed, in which 1.10 is a Numeral.
func ParseTypedJSON(data []byte) (any, error) { return parseJSON(data, true) }

func parseJSON(data []byte, typed bool) (any, error) {
	// Checked first, for the standard messages and the limit on nesting.
	if err := json.Unmarshal(data, new(json.RawMessage)); err != nil {
		return nil, err
	}
	if countJSON(data) > MaxValues {
		return nil, fmt.Errorf("the JSON has %w", ErrTooManyValues)
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return readJSON(decoder, typed)
}

// countJSON counts the keys and values in valid JSON by the marks before them.
func countJSON(data []byte) (values int) {
	quoted := false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case !quoted && (c == ',' || c == ':' || c == '[' || c == '{'):
			values++
		}
	}
	return values
}

func readJSON(decoder *json.Decoder, typed bool) (any, error) {
	token, err := decoder.Token()
	if errors.Is(err, io.EOF) {
		return nil, io.ErrUnexpectedEOF
	} else if err != nil {
		return nil, err
	}
	switch token := token.(type) {
	case json.Number:
		if n, err := token.Int64(); err == nil {
			return int(n), nil
		}
		f, err := token.Float64()
		if typed {
			return AsTyped(f, token.String(), diag.Pos{}), err
		}
		return f, err
	case json.Delim:
		items := []any{}
		for decoder.More() {
			item, err := readJSON(decoder, typed)
			if err != nil {
				return nil, err
			}
			items = append(items, item)
		}
		if _, err := decoder.Token(); err != nil {
			return nil, err
		}
		if token == '{' {
			return NewDict(items...), nil
		}
		return items, nil
	}
	return token, nil
}
