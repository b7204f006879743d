// Package cmdline reads a service's command line: its words, and the flags among them.
package cmdline

import (
	"strconv"
	"strings"
)

// Split cuts text into words. A backslash makes text of the next character, also inside single quotes.
func Split(text string) []string {
	return split(text, func(escape string) (string, string) { return escape[1:2], escape[2:] })
}

// SplitUnit is Split for a line of a systemd unit, which has C's escapes and keeps any other as it is.
func SplitUnit(text string) []string {
	return split(text, func(escape string) (string, string) {
		if at := strings.IndexByte(`'"s`, escape[1]); at >= 0 {
			return `'" `[at : at+1], escape[2:]
		}
		switch r, multibyte, rest, err := strconv.UnquoteChar(escape, 0); {
		case err != nil:
			return escape[:2], escape[2:]
		case multibyte:
			return string(r), rest
		default:
			return string([]byte{byte(r)}), rest
		}
	})
}

// split loses a last word whose quote is never closed.
func split(text string, unescape func(escape string) (meant, rest string)) (words []string) {
	var word strings.Builder
	var quote byte
	inWord := false
	for text += " "; text != ""; {
		c, rest := text[0], text[1:]
		switch {
		case c == '\\':
			var meant string
			meant, rest = unescape(text)
			word.WriteString(meant)
			inWord = true
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			inWord, quote = true, c
		case quote == 0 && (c == ' ' || c == '\t' || c == '\n' || c == '\r'):
			if inWord {
				words = append(words, word.String())
			}
			word.Reset()
			inWord = false
		default:
			word.WriteByte(c)
			inWord = true
		}
		text = rest
	}
	return words
}

// Flag is one option, without its dashes. One that is given no value has "true".
type Flag struct{ Name, Value string }

// Flags reads "--name value", "--name=value" and "--name", and returns other words apart. The word after
// a flag is its value unless that starts with a dash, which only those that passOn allows may.
func Flags(words []string, passOn func(name string) bool) (flags []Flag, others []string) {
	for i := 0; i < len(words); i++ {
		if !strings.HasPrefix(words[i], "-") {
			others = append(others, words[i])
			continue
		}
		name, text, hasValue := strings.Cut(strings.TrimLeft(words[i], "-"), "=")
		if !hasValue {
			text = "true"
			if i+1 < len(words) && (passOn(name) || !strings.HasPrefix(words[i+1], "-")) {
				i++
				text = words[i]
			}
		}
		if name != "" {
			flags = append(flags, Flag{name, text})
		}
	}
	return flags, others
}
