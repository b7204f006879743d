package mask

import (
	"cmp"
	"iter"
	"math/bits"
	"net/url"
	"slices"
	"strings"
)

const (
	// A secret shorter than this is hidden only as a whole word, or it would garble all output.
	shortSecret = 6
	// A longer secret is looked for in pieces, so that no text costs more than its length.
	longestPattern = 64
	// window is how many characters of a text's skeleton are held at a time.
	window = 16 << 10
)

// span is a part of a text, in bytes.
type span struct{ from, to int }

// pattern says when characters that spell a part of a secret count as it.
type pattern struct {
	noise     string // as in the secret's skeleton
	wholeWord bool
	base64    bool
	// encodes is the short secret that the base64 has to hold, since so few characters often come by chance.
	encodes string
}

// index finds any number of patterns in one pass, and takes more at any time.
type index struct {
	patterns map[string][]pattern
	// These have a bit for each length of pattern: by a hash of the first four bytes, or else by the first.
	long  []uint64
	short [256]uint8
}

func slot(text string) uint32 {
	return (uint32(text[0]) | uint32(text[1])<<8 | uint32(text[2])<<16 | uint32(text[3])<<24) * 0x9e3779b1 >> 16
}

func (x *index) add(chars string, p pattern) {
	if x.patterns == nil {
		x.patterns, x.long = map[string][]pattern{}, make([]uint64, 1<<16)
	}
	if !slices.Contains(x.patterns[chars], p) {
		x.patterns[chars] = append(x.patterns[chars], p)
	}
	if len(chars) < 4 {
		x.short[chars[0]] |= 1 << (len(chars) - 1)
	} else {
		x.long[slot(chars)] |= 1 << (len(chars) - 1)
	}
}

// scan reports each pattern that starts within starts.
func (x *index) scan(text string, starts span, found func(at span, p pattern)) {
	for i := starts.from; i < starts.to && x.patterns != nil; i++ {
		lengths := uint64(x.short[text[i]])
		if i+4 <= len(text) {
			lengths |= x.long[slot(text[i:])]
		}
		for ; lengths != 0; lengths &= lengths - 1 {
			if end := i + bits.TrailingZeros64(lengths) + 1; end <= len(text) {
				for _, p := range x.patterns[text[i:end]] {
					found(span{i, end}, p)
				}
			}
		}
	}
}

// finder looks for secrets in a text as it stands, and in its skeleton.
type finder struct{ exact, loose index }

func (f *finder) add(secret string) {
	f.addText(secret)
	f.addBase64(secret)
	if escaped := url.QueryEscape(secret); escaped != secret {
		f.addText(escaped)
		f.addText(strings.ReplaceAll(escaped, "+", "%20"))
		f.addText(strings.NewReplacer("+", "%20", "%2F", "/").Replace(escaped))
	}
	for line := range strings.Lines(secret) {
		if line = strings.TrimSpace(line); len(line) >= shortSecret && line != secret {
			f.addText(line)
		}
	}
}

func (f *finder) addText(text string) {
	short := len(text) < shortSecret
	for piece := range pieces(len(text), longestPattern) {
		f.exact.add(text[piece.from:piece.to], pattern{wholeWord: short})
	}
	s := skeletonOf(text)
	if len(s.chars) < shortSecret && 2*len(s.chars) < len(text) {
		return // too little is left to tell it by
	}
	for piece := range pieces(len(s.chars), longestPattern) {
		f.loose.add(string(s.chars[piece.from:piece.to]), pattern{noise: string(s.noise[piece.from : piece.to+1]), wholeWord: short})
	}
}

// pieces covers a length with spans of one size, each of which overlaps the next.
func pieces(length, size int) iter.Seq[span] {
	return func(yield func(span) bool) {
		for from := 0; from+size < length; from += size - 1 {
			if !yield(span{from, from + size}) {
				return
			}
		}
		yield(span{max(length-size, 0), length})
	}
}

// find lists the parts of text that hold secrets, in order and apart.
func (f *finder) find(text string) []span {
	var spans []span
	note := func(s span) { spans = appendSpan(spans, s) }
	f.findLoose(text, note)
	f.exact.scan(text, span{0, len(text)}, func(at span, p pattern) {
		if !p.wholeWord || !joinsWord(text, at.from) && !joinsWord(text, at.to) {
			note(at)
		}
	})
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	apart := spans[:0]
	for _, s := range spans {
		apart = appendSpan(apart, s)
	}
	return apart
}

func appendSpan(spans []span, s span) []span {
	if last := len(spans) - 1; last >= 0 && spans[last].from <= s.from && s.from < spans[last].to {
		spans[last].to = max(spans[last].to, s.to)
		return spans
	}
	return append(spans, s)
}

func (f *finder) findLoose(text string, note func(span)) {
	s := newSkeleton(min(len(text), window))
	var encoded span // the last base64 that was found
	for read, first := 0, 0; read < len(text); first = 1 {
		read = s.read(text, read, window)
		chars, last := string(s.chars), len(s.chars)
		if read < len(text) {
			last -= longestPattern + 1
		}
		f.loose.scan(chars, span{first, last}, func(at span, p pattern) {
			place, noises := span{s.places[at.from].from, s.places[at.to-1].to}, s.noise[at.from:at.to+1]
			switch {
			case p.base64:
				if place.to > encoded.to && (p.encodes == "" || encodesWord(text, place, p.encodes)) {
					encoded = base64Word(text, place)
					note(encoded)
				}
			case !p.wholeWord:
				if sameNoise(p.noise, noises, 1) {
					note(place)
				}
			case noises[0] == 0 && joinsWord(chars, at.from), noises[len(noises)-1] == 0 && joinsWord(chars, at.to):
			case sameNoise(p.noise, noises, 0):
				note(place)
			}
		})
		s.drop(max(last-1, 0)) // one is kept, to tell where a word starts
	}
}

// joinsWord reports whether the bytes before and after the offset are of one word.
func joinsWord(text string, at int) bool {
	inWord := func(c byte) bool { return isAlphanumeric(c) || c == '_' }
	return at > 0 && at < len(text) && inWord(text[at-1]) && inWord(text[at])
}

func isAlphanumeric(c byte) bool { return '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z' }
