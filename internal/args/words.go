package args

import (
	"regexp"
	"strings"
)

// Word is a piece of a string such as `src=a dest="b c" mode={{ m | default(1) }}`.
type Word struct {
	Start, End int
	// Name is empty unless the word has the form name=value.
	Name, Value string
}

var (
	assignment = regexp.MustCompile(`^([^\s='"{]+|\{\{.*?\}\})=`)
	escapes    = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\'`, `'`, `\n`, "\n", `\t`, "\t", `\r`, "\r")
	closers    = map[string]string{"{{": "}}", "{%": "%}", "{#": "#}"}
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
		if match := assignment.FindStringSubmatch(word.Value); match != nil {
			word.Name, word.Value = match[1], unquote(word.Value[len(match[0]):])
		}
		words, i = append(words, word), word.End
	}
	return words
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
	if closer, ok := closers[text[:min(2, len(text))]]; ok {
		if end := strings.Index(text[2:], closer); end >= 0 {
			return end + 4
		}
	}
	return 0
}

func unquote(text string) string {
	if last := len(text) - 1; last > 0 && (text[0] == '"' || text[0] == '\'') && text[last] == text[0] {
		text = text[1:last]
	}
	return escapes.Replace(text)
}
