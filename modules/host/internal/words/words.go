// Package words splits a command line into words as Ansible does: by a shell's quoting, with no expansion.
package words

import (
	"errors"
	"strings"
)

const spaces = " \t\r\n"

// Split returns all words of text.
func Split(text string) ([]string, error) {
	var all []string
	for strings.TrimLeft(text, spaces) != "" {
		word, rest, err := Cut(text)
		if err != nil {
			return nil, err
		}
		all, text = append(all, word), rest
	}
	return all, nil
}

// Cut returns the first word without its quotes, and what follows it as written.
func Cut(text string) (word, rest string, err error) {
	text = strings.TrimLeft(text, spaces)
	var built strings.Builder
	var quote byte
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && quote != '\'':
			if i++; i == len(text) {
				return "", "", errors.New("the command ends with a backslash")
			}
			if quote == '"' && text[i] != '"' && text[i] != '\\' {
				built.WriteByte(c)
			}
			built.WriteByte(text[i])
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '\'' || c == '"'):
			quote = c
		case quote == 0 && strings.IndexByte(spaces, c) >= 0:
			return built.String(), text[i:], nil
		default:
			built.WriteByte(c)
		}
	}
	if quote != 0 {
		return "", "", errors.New("the command has a " + string(quote) + " that is never closed")
	}
	return built.String(), "", nil
}
