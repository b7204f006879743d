package mask

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"example.com/runner/internal/value"
)

const (
	// Every line of wrapped base64 holds a whole piece, so one that is shown alone is found too.
	base64Piece = 24
	// Passwords and tokens get encoded twice, as in a registry's login inside a Kubernetes Secret. Files do not.
	longestEncodedTwice = 256
)

func (f *finder) addBase64(secret string) {
	add := func(encoded string, p pattern) {
		chars := string(skeletonOf(encoded).chars)
		if len(chars) < 2 || p.encodes == "" && len(chars) < shortSecret-1 {
			return
		}
		for piece := range pieces(len(chars), base64Piece) {
			f.loose.add(chars[piece.from:piece.to], p)
		}
	}
	p := pattern{base64: true}
	if len(secret) < shortSecret {
		p.encodes = secret
	}
	for _, encoded := range alignments(secret) {
		add(encoded, p)
	}
	if len(secret) > longestEncodedTwice || len(secret) < shortSecret {
		return
	}
	inner := alignments(secret)
	for _, ascii := range []bool{false, true} {
		once := inJSON(secret, ascii)
		inner = append(inner, once, inJSON(once, ascii))
	}
	repr := value.Repr(secret)
	inner = append(inner, repr[1:len(repr)-1], strings.ReplaceAll(secret, "'", "''"))
	for _, encoded := range inner[:3] {
		add(strings.NewReplacer("+", "-", "/", "_").Replace(encoded), p)
	}
	for _, form := range slices.Compact(slices.Sorted(slices.Values(inner))) {
		for _, encoded := range alignments(form) {
			add(encoded, p)
		}
	}
}

// inJSON is text as it stands between JSON's quotes.
func inJSON(text string, ascii bool) string {
	var b strings.Builder
	for _, c := range text {
		if i := strings.IndexRune("\"\\\b\f\n\r\t", c); i >= 0 {
			b.WriteString(`\` + `"\bfnrt`[i:i+1])
		} else if c < ' ' || c > '~' && ascii {
			for _, unit := range utf16.AppendRune(nil, c) {
				fmt.Fprintf(&b, `\u%04x`, unit)
			}
		} else {
			b.WriteRune(c)
		}
	}
	return b.String()
}

// alignments are the characters that text gives in base64 whatever surrounds it, at each place in a group of three bytes.
func alignments(text string) (encoded []string) {
	for before := range 3 {
		whole := base64.RawStdEncoding.EncodeToString(append(make([]byte, before), text...))
		encoded = append(encoded, whole[(8*before+5)/6:8*(before+len(text))/6])
	}
	return encoded
}

// base64Word widens a span to the base64 around it, since its neighbours hold bits of the secret.
func base64Word(text string, s span) span {
	isDigit := func(at int) bool { return isAlphanumeric(text[at]) || text[at] == '+' || text[at] == '/' }
	for s.from > 0 && isDigit(s.from-1) && (s.from < 2 || text[s.from-2:s.from] != `\n`) {
		s.from--
	}
	for s.to < len(text) && isDigit(s.to) {
		s.to++
	}
	for s.to < len(text) && text[s.to] == '=' {
		s.to++
	}
	return s
}

var unwrap = strings.NewReplacer(`\r`, "", `\n`, "", "\n", "", "\r", "")

// encodesWord reports whether the base64 around a span is readable text with the word in it. The
// lines before and after may be part of it, or not.
func encodesWord(text string, s span, word string) bool {
	const reach = 12
	before, inside := text[max(s.from-reach, 0):s.from], strings.ReplaceAll(unwrap.Replace(text[s.from:s.to]), " ", "")
	after := text[s.to:min(s.to+reach, len(text))]
	for _, before := range slices.Compact([]string{before, unwrap.Replace(before)}) {
		for _, after := range slices.Compact([]string{after, unwrap.Replace(after)}) {
			joined := before + inside + after
			around := base64Word(joined, span{len(before), len(before) + len(inside)})
			if holdsWord(strings.TrimRight(joined[around.from:around.to], "="), word) {
				return true
			}
		}
	}
	return false
}

func holdsWord(digits, word string) bool {
	for start := range min(4, len(digits)) {
		data, _ := base64.RawStdEncoding.DecodeString(digits[start:]) // it gives what comes before a cut group
		decoded := string(data)
		for at := range len(decoded) {
			if end := at + len(word); strings.HasPrefix(decoded[at:], word) && !joinsWord(decoded, at) && !joinsWord(decoded, end) &&
				readable(decoded[:at]+" "+decoded[end:]) {
				return true
			}
		}
	}
	return false
}

// readable pardons a character that is cut at either end.
func readable(text string) bool {
	for range utf8.UTFMax - 1 {
		if text != "" && !utf8.RuneStart(text[0]) {
			text = text[1:]
		}
	}
	for at, c := range text {
		if !utf8.FullRuneInString(text[at:]) {
			break
		}
		if c == utf8.RuneError || unicode.IsControl(c) && !unicode.IsSpace(c) {
			return false
		}
	}
	return true
}
