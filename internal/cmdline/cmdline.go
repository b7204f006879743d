// Package cmdline reads a service's command line: its words, and the flags among them.
package cmdline

import "strings"

// Split cuts text into words as systemd does. Unlike in a shell, a backslash works inside single quotes too.
func Split(text string) (words []string) {
	var word strings.Builder
	var quote rune
	inWord, escaped := false, false
	for _, r := range text + " " {
		switch {
		case escaped:
			word.WriteRune(r)
			escaped = false
		case r == '\\':
			inWord, escaped = true, true
		case quote != 0 && r == quote:
			quote = 0
		case quote == 0 && (r == '"' || r == '\''):
			inWord, quote = true, r
		case quote == 0 && (r == ' ' || r == '\t' || r == '\n' || r == '\r'):
			if inWord {
				words = append(words, word.String())
			}
			word.Reset()
			inWord = false
		default:
			word.WriteRune(r)
			inWord = true
		}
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
