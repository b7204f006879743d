package args

import "strings"

// Word is a piece of a string such as `src=a dest="b c" mode={{ m | default(1) }}`.
type Word struct {
	Start, End int
	// Name is empty unless the word has the form name=value.
	Name, Value string
}

var (
	escapes = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\'`, `'`, `\n`, "\n", `\t`, "\t", `\r`, "\r")
	closers = map[string]string{"{{": "}}", "{%": "%}", "{#": "#}"}
)

// Words splits text at white space that is outside quotes and template braces.
func Words(text string) []Word {
	var words []Word
	for i := 0; i < len(text); {
		if isSpace(text[i]) {
			i++
			continue
		}
		word := Word{Start: i, End: wordEnd(text, i)}
		word.Value = text[word.Start:word.End]
		if end := nameEnd(word.Value); end > 0 {
			word.Name, word.Value = word.Value[:end], unquote(word.Value[end+1:])
		}
		words, i = append(words, word), word.End
	}
	return words
}

// nameEnd is the place of the "=" after a word's name, which may hold templates; or 0.
func nameEnd(word string) int {
	for i := 0; i < len(word); i++ {
		switch c := word[i]; {
		case c == '=':
			return i
		case strings.HasPrefix(word[i:], "{{") && bracesLength(word[i:]) > 0:
			i += bracesLength(word[i:]) - 1
		case c == '{' || c == '"' || c == '\'' || isSpace(c):
			return 0
		}
	}
	return 0
}

func isSpace(c byte) bool { return c == ' ' || c == '\t' || c == '\n' || c == '\r' }

func wordEnd(text string, i int) int {
	var quote byte
	for ; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && i+1 < len(text) && !isSpace(text[i+1]) && text[i+1] != '{':
			i++
		case c == '{':
			i += max(bracesLength(text[i:])-1, 0)
		case c == quote:
			quote = 0
		case quote != 0:
		case c == '"' || c == '\'':
			quote = c
		case isSpace(c):
			return i
		}
	}
	return len(text)
}

// bracesLength is the length of the template tag that text starts with, or 0.
func bracesLength(text string) int {
	closer, ok := closers[text[:min(2, len(text))]]
	if !ok || !strings.Contains(text[2:], closer) {
		return 0
	}
	// The closer may also stand in a quoted text, or end two mappings.
	var quote byte
	for i, depth := 2, 0; i < len(text) && closer != "#}"; i++ {
		switch c := text[i]; {
		case c == quote:
			quote = 0
		case quote != 0:
		case c == '"' || c == '\'':
			quote = c
		case depth == 0 && strings.HasPrefix(text[i:], closer):
			return i + 2
		case c == '{':
			depth++
		case c == '}':
			depth--
		}
	}
	return strings.Index(text[2:], closer) + 4
}

func unquote(text string) string {
	if last := len(text) - 1; last > 0 && (text[0] == '"' || text[0] == '\'') && text[last] == text[0] {
		text = text[1:last]
	}
	return escapes.Replace(text)
}
