package mask

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// noise is what quoting, folding and diffs put between the characters of a text.
type noise = byte

const (
	space noise = 1 << iota
	lineEnd
	doubleQuote
	singleQuote
	backslash
	minus
	plus
	hashOrComma
)

var noiseOf = func() (table [256]noise) {
	for c := range byte(' ' + 1) {
		table[c] = space
	}
	table['\n'], table['\r'], table[0x7f] = space|lineEnd, space|lineEnd, space
	table['"'], table['\''], table['\\'] = doubleQuote, singleQuote, backslash
	table['-'], table['+'], table['#'], table[','] = minus, plus, hashOrComma, hashOrComma
	return table
}()

// skeleton is a text with its escapes undone and its noise set aside. It is the same however often the
// text has been quoted for JSON, YAML, Python or a shell, and wherever it has been folded.
type skeleton struct {
	chars []byte
	// noise is what comes before each character, and then what follows the last.
	noise []noise
	// places are where the characters are in the text.
	places []span
}

func newSkeleton(size int) *skeleton {
	return &skeleton{make([]byte, 0, size), make([]noise, 1, size+1), make([]span, 0, size)}
}

func skeletonOf(text string) *skeleton {
	s := newSkeleton(len(text))
	s.read(text, 0, len(text)+1)
	return s
}

// read takes text from at until the skeleton has size characters, and returns where it stopped.
func (s *skeleton) read(text string, at, size int) int {
	for at < len(text) && len(s.chars) < size {
		if text[at] != '\\' {
			s.take(text[at], span{at, at + 1})
			at++
			continue
		}
		c, length := unescape(text[at:])
		s.noise[len(s.chars)] |= backslash
		var encoded [utf8.UTFMax]byte
		for _, b := range utf8.AppendRune(encoded[:0], c) {
			s.take(b, span{at, at + length})
		}
		at += length
	}
	return at
}

func (s *skeleton) take(c byte, place span) {
	if noiseOf[c] != 0 {
		s.noise[len(s.chars)] |= noiseOf[c]
		return
	}
	s.chars, s.noise, s.places = append(s.chars, c), append(s.noise, 0), append(s.places, place)
}

// drop forgets the first n characters.
func (s *skeleton) drop(n int) {
	s.chars, s.noise = s.chars[:copy(s.chars, s.chars[n:])], s.noise[:copy(s.noise, s.noise[n:])]
	s.places = s.places[:copy(s.places, s.places[n:])]
}

// unescape reads the backslashes that text starts with, however many, and the escape that they begin, if any.
func unescape(text string) (c rune, length int) {
	c, length = unescapeUnit(text)
	if utf16.IsSurrogate(c) && strings.HasPrefix(text[length:], `\`) {
		low, more := unescapeUnit(text[length:])
		if pair := utf16.DecodeRune(c, low); pair != utf8.RuneError {
			return pair, length + more
		}
	}
	return c, length
}

func unescapeUnit(text string) (c rune, length int) {
	rest := strings.TrimLeft(text, `\`)
	length = len(text) - len(rest)
	if rest == "" {
		return '\\', length
	}
	digits := 0
	switch rest[0] {
	case 'n', 'r':
		return '\n', length + 1
	case 't', 'a', 'b', 'e', 'f', 'v', '0':
		return ' ', length + 1
	case 'x':
		digits = 2
	case 'u':
		digits = 4
	case 'U':
		digits = 8
	}
	if digits > 0 && len(rest) > digits {
		if code, err := strconv.ParseUint(rest[1:1+digits], 16, 31); err == nil {
			return rune(code), length + 1 + digits
		}
	}
	return '\\', length
}

// sameNoise reports whether a text with the noise found can be a secret with the noise wanted, quoted or
// folded. It takes up to cuts line ends in the middle of words.
func sameNoise(wanted string, found []noise, cuts int) bool {
	for i, got := range found {
		want, harmless := wanted[i], backslash
		if want&singleQuote != 0 {
			harmless |= doubleQuote // a shell's '"'"'
		}
		switch {
		case want&^lineEnd&^got != 0:
			return false
		case i == 0 || i == len(found)-1 || got&^want&^harmless == 0:
		case got&lineEnd == 0:
			return false
		case want&space == 0:
			cuts--
		}
	}
	return cuts >= 0
}
