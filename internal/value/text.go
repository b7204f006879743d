package value

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
)

// Text is Python's str(v). A template gives its source, and a numeral what was typed.
func Text(v any) string {
	switch v := v.(type) {
	case string:
		return v
	case *Template:
		return v.Source
	case *Numeral:
		return v.Typed
	}
	return Repr(v)
}

// Repr is Python's repr(v).
func Repr(v any) string {
	switch v := Bare(v).(type) {
	case nil:
		return "None"
	case bool:
		if v {
			return "True"
		}
		return "False"
	case int:
		return strconv.Itoa(v)
	case float64:
		return reprFloat(v)
	case string, *Template:
		return reprString(Text(v))
	case []any:
		parts := make([]string, len(v))
		for i, item := range v {
			parts[i] = Repr(item)
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case *Dict:
		parts := make([]string, 0, v.Len())
		for key, item := range v.All() {
			parts = append(parts, Repr(key)+": "+Repr(item))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return fmt.Sprint(v)
}

func reprFloat(f float64) string {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return "nan"
	case math.IsInf(f, 1):
		return "inf"
	case math.IsInf(f, -1):
		return "-inf"
	case size >= 1e16 || size != 0 && size < 1e-4:
		return strconv.FormatFloat(f, 'e', -1, 64)
	case f == math.Trunc(f):
		return strconv.FormatFloat(f, 'f', 1, 64)
	}
	return strconv.FormatFloat(f, 'f', -1, 64)
}

func reprString(s string) string {
	quote := '\''
	if strings.Contains(s, "'") && !strings.Contains(s, `"`) {
		quote = '"'
	}
	var b strings.Builder
	b.WriteRune(quote)
	for _, r := range s {
		switch {
		case r == quote || r == '\\':
			b.WriteString(`\` + string(r))
		case r == '\n':
			b.WriteString(`\n`)
		case r == '\r':
			b.WriteString(`\r`)
		case r == '\t':
			b.WriteString(`\t`)
		case unicode.IsPrint(r):
			b.WriteRune(r)
		case r < 0x100:
			fmt.Fprintf(&b, `\x%02x`, r)
		case r < 0x10000:
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			fmt.Fprintf(&b, `\U%08x`, r)
		}
	}
	b.WriteRune(quote)
	return b.String()
}

// Lines splits text at line ends, as for stdout_lines. A last line end starts no new line.
func Lines(text string) []string {
	if text == "" {
		return []string{}
	}
	return strings.Split(evenLineEnds(text), "\n")
}

// LastLines gives at most the last n of text's Lines, and how many there are in all.
func LastLines(text string, n int) (lines []string, total int) {
	if text == "" {
		return nil, 0
	}
	text = evenLineEnds(text)
	total = strings.Count(text, "\n") + 1
	for range total - n {
		text = text[strings.IndexByte(text, '\n')+1:]
	}
	return strings.Split(text, "\n"), total
}

func evenLineEnds(text string) string {
	return strings.TrimSuffix(strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n"), "\n")
}

// maxLines is listed in docs/limits.md.
const maxLines = 5_000_000

// OutputLines is a command's stdout_lines or stderr_lines. A list of very many lines takes far more memory
// than their text, so then it is a template that fails only the task that reads it.
func OutputLines(stream, text string) any {
	if strings.Count(evenLineEnds(text), "\n") < maxLines {
		return Lines(text)
	}
	return &Template{Source: fmt.Sprintf("{{ undef() | mandatory('%s has more than %d lines, too many for %[1]s_lines') }}", stream, maxLines)}
}
