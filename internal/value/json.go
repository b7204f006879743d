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
	"unicode/utf8"

	"example.com/runner/internal/diag"
)

// MarshalJSON writes the entries in order.
func (d *Dict) MarshalJSON() ([]byte, error) { return appendJSON(nil, d) }

func appendJSON(out []byte, v any) ([]byte, error) { return AppendJSON(out, v, nil) }

// jsonPiece is about how much AppendJSON encodes between two calls of drain.
const jsonPiece = 64 << 10

// AppendJSON adds v to out. Since escapes can make a text six times as long, drain may take what
// there is so far, which ends with a whole character, and return what to go on with.
func AppendJSON(out []byte, v any, drain func([]byte) []byte) ([]byte, error) {
	if drain != nil && len(out) > jsonPiece {
		out = drain(out)
	}
	var err error
	switch v := v.(type) {
	case *Dict:
		out = append(out, '{')
		comma := ""
		for key, item := range v.All() {
			out = appendJSONText(append(out, comma...), Text(key), drain)
			if out, err = AppendJSON(append(out, ':'), item, drain); err != nil {
				return nil, err
			}
			comma = ","
		}
		return append(out, '}'), nil
	case []any:
		out = append(out, '[')
		for i, item := range v {
			if i > 0 {
				out = append(out, ',')
			}
			if out, err = AppendJSON(out, item, drain); err != nil {
				return nil, err
			}
		}
		return append(out, ']'), nil
	case *Template:
		return appendJSONText(out, v.Source, drain), nil
	case string:
		return appendJSONText(out, v, drain), nil
	case int:
		return strconv.AppendInt(out, int64(v), 10), nil
	case float64:
		if math.IsInf(v, 0) || math.IsNaN(v) {
			return appendJSONText(out, Text(v), drain), nil
		}
		return append(out, Text(v)...), nil
	}
	encoded, err := encodeJSON(v)
	return append(out, encoded...), err
}

func appendJSONText(out []byte, text string, drain func([]byte) []byte) []byte {
	for out = append(out, '"'); text != ""; {
		end := min(len(text), jsonPiece)
		for end < len(text) && end < jsonPiece+utf8.UTFMax && !utf8.RuneStart(text[end]) {
			end++
		}
		if piece := text[:end]; strings.ContainsFunc(piece, func(c rune) bool { return c < ' ' || c > '~' || c == '"' || c == '\\' }) {
			quoted, _ := encodeJSON(piece) // a string cannot fail
			out = append(out, quoted[1:len(quoted)-1]...)
		} else {
			out = append(out, piece...)
		}
		if text = text[end:]; text != "" && drain != nil {
			out = drain(out)
		}
	}
	return append(out, '"')
}

func encodeJSON(v any) ([]byte, error) {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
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
