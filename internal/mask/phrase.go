package mask

import (
	"regexp"
	"strings"
	"sync"
)

const longestPhrase = 4096

// phrase is a secret of several words, which to_yaml or wordwrap may fold over lines.
type phrase struct {
	first, last string
	pattern     func() *regexp.Regexp // compiled only for a text that has both words
}

func newPhrase(words []string) phrase {
	return phrase{words[0], words[len(words)-1], sync.OnceValue(func() *regexp.Regexp {
		quoted := make([]string, len(words))
		for i, word := range words {
			quoted[i] = regexp.QuoteMeta(strings.ToValidUTF8(word, "\uFFFD"))
		}
		// The line end may be escaped, or start a line of a diff or a comment.
		return regexp.MustCompile(strings.Join(quoted, `(?:[\s\\]|\\n|\n[-+#])+`))
	})}
}

func hideFolded(text string, phrases []phrase) string {
	for _, p := range phrases {
		if strings.Contains(text, p.first) && strings.Contains(text, p.last) {
			text = p.pattern().ReplaceAllLiteralString(text, Hidden)
		}
	}
	return text
}
