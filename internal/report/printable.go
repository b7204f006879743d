package report

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// steers reports whether a terminal or a log viewer would act on c instead of showing it.
func steers(c rune) bool {
	if c < 0x7f {
		return c < ' '
	}
	return unicode.In(c, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Printable spells out everything in text that could steer a terminal, apart from tabs and line ends.
func Printable(text string) string {
	if !strings.ContainsFunc(text, func(c rune) bool { return steers(c) || c == utf8.RuneError }) {
		return text
	}
	var b strings.Builder
	for len(text) > 0 {
		c, size := utf8.DecodeRuneInString(text)
		switch {
		case c == '\r':
			b.WriteString(`\r`)
		case c == '\n' || c == '\t' || !steers(c) && (c != utf8.RuneError || size > 1):
			b.WriteRune(c)
		case size == 1:
			fmt.Fprintf(&b, `\x%02x`, text[0])
		default:
			fmt.Fprintf(&b, `\u%04x`, c)
		}
		text = text[size:]
	}
	return b.String()
}

var blanks = strings.NewReplacer("\r\n", " ", "\n", " ", "\t", " ")

// oneLine is Printable for text that has to stay on its line.
func oneLine(text string) string { return Printable(blanks.Replace(strings.TrimSpace(text))) }
