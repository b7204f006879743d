package template

import (
	"fmt"
	"regexp"
	"strings"

	"example.com/runner/internal/value"
	"example.com/runner/internal/yamlfile"
)

const lineBreaks = "\n\r\u0085\u2028\u2029"

var (
	needsEscapes   = regexp.MustCompile(`[^\n -~\x{a0}-\x{2027}\x{202a}-\x{d7ff}\x{e000}-\x{fefe}\x{ff00}-\x{fffd}]| \n`)
	needsQuotes    = regexp.MustCompile("^(---|\\.\\.\\.|[-?:]( |$)|[ #,\\[\\]{}&*!|>'\"%@`])|:( |$)| #| $|\n")
	otherYAMLTypes = regexp.MustCompile(`^(=|<<|\d{4}-\d\d-\d\d|\d{4}-\d\d?-\d\d?([Tt]| +)\d\d?:\d\d:\d\d(\.\d*)?( *(Z|[-+]\d\d?(:\d\d)?))?)$`)
	yamlWords      = map[string]string{"None": "null", "True": "true", "False": "false", "nan": ".nan", "inf": ".inf", "-inf": "-.inf"}
)

func (w *yamlWriter) scalar(v any, at spot) {
	s, isText := v.(string)
	if !isText {
		w.word(yamlLiteral(v))
		return
	}
	indent, runes := max(at.indent, 0)+w.step, []rune(s)
	fold := func() bool { return !at.shortKey && w.column > w.width }
	literal := w.style == "|" && !at.inFlow && !at.shortKey && s != "" && !strings.HasSuffix(s, " ")
	switch {
	case needsEscapes.MatchString(s) || w.style == `"` || w.style == "|" && !literal || !literal && strings.Contains(s, "\n "):
		w.doubleQuoted(runes, indent, fold)
	case literal:
		w.literalBlock(s, indent)
	case w.style == "'" || needsQuotes.MatchString(s) || at.inFlow && strings.ContainsAny(s, ",?[]{}:") || !readsAsText(s):
		w.word("'")
		w.folded([]rune(strings.ReplaceAll(s, "'", "''")), indent, fold)
		w.put("'")
	default:
		w.word("")
		w.folded(runes, indent, fold)
	}
}

func yamlLiteral(v any) string {
	if n, ok := v.(*value.Numeral); ok {
		if read, _ := yamlfile.PlainScalar(n.Typed); read == n.Number { // an INI inventory has other spellings
			return n.Typed
		}
	}
	s := text(value.Bare(v))
	switch {
	case v == value.Omit{}:
		fail("omit cannot be written")
	case yamlWords[s] != "":
		return yamlWords[s]
	case !strings.Contains(s, "."): // YAML 1.1 takes 1e+20 for text
		return strings.Replace(s, "e", ".0e", 1)
	}
	return s
}

func readsAsText(s string) bool {
	v, err := yamlfile.PlainScalar(s)
	return err == nil && v == s && !otherYAMLTypes.MatchString(s)
}

// loneSpace reports whether a line may be broken at runes[i].
func loneSpace(runes []rune, i int) bool {
	return runes[i] == ' ' && i > 0 && i < len(runes)-1 && runes[i-1] != ' '
}

func (w *yamlWriter) folded(runes []rune, indent int, fold func() bool) {
	for i, c := range runes {
		switch {
		case c == '\n':
			if i == 0 || runes[i-1] != '\n' { // one line end alone would be read as a space
				w.newLine()
			}
			if w.newLine(); i == len(runes)-1 || runes[i+1] != '\n' {
				w.lineAt(indent)
			}
		case loneSpace(runes, i) && runes[i+1] != ' ' && fold():
			w.lineAt(indent)
		default:
			w.put(string(c))
		}
	}
}

var yamlEscapes = map[rune]string{
	0: "0", '\a': "a", '\b': "b", '\t': "t", '\n': "n", '\v': "v", '\f': "f", '\r': "r", 0x1b: "e",
	'"': `"`, '\\': `\`, 0x85: "N", 0x2028: "L", 0x2029: "P",
}

func (w *yamlWriter) doubleQuoted(runes []rune, indent int, fold func() bool) {
	w.word(`"`)
	for i, c := range runes {
		switch {
		case yamlEscapes[c] != "":
			w.put(`\` + yamlEscapes[c])
		case loneSpace(runes, i) && fold():
			if w.lineAt(indent); runes[i+1] == ' ' {
				w.put(`\`)
			}
		case c >= ' ' && c <= '~' || !needsEscapes.MatchString(string(c)):
			w.put(string(c))
		case c <= 0xff:
			w.put(fmt.Sprintf(`\x%02X`, c))
		case c <= 0xffff:
			w.put(fmt.Sprintf(`\u%04X`, c))
		default:
			w.put(fmt.Sprintf(`\U%08X`, c))
		}
	}
	w.put(`"`)
}

func (w *yamlWriter) literalBlock(s string, indent int) {
	w.word("|")
	if s[0] == ' ' || s[0] == '\n' {
		w.put(text(w.step))
	}
	if ends := trailing(s, "\n"); ends == 0 {
		w.put("-")
	} else if ends > 1 || s == "\n" {
		w.put("+")
	}
	w.newLine()
	for line := range strings.Lines(s) {
		if content := strings.TrimSuffix(line, "\n"); content != "" {
			w.lineAt(indent)
			w.put(content)
		}
		w.newLine()
	}
}
