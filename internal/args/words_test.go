package args

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestWordsKeepTheirTemplatesWhole(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	parts := []string{"a", "_1", "{{ x }}", "{{ x == 1 }}", "{{ f({'a':{'b':1}},c=true) }}", `{{ "}} =" }}`, `{{ x | split('\') }}`}
	piece := func() (text string) {
		for range 1 + random.IntN(3) {
			text += parts[random.IntN(len(parts))]
		}
		return text
	}
	for range 2000 {
		var names, written []string
		for range 1 + random.IntN(3) {
			name, word := "", piece()
			if random.IntN(2) == 0 {
				name, word = word, word+"="+piece()
			}
			names, written = append(names, name), append(written, word)
		}
		text := strings.Join(written, " ")
		words := Words(text)
		if len(words) != len(names) {
			t.Fatalf("%s: got %d words", text, len(words))
		}
		for i, word := range words {
			if word.Name != names[i] || text[word.Start:word.End] != written[i] {
				t.Fatalf("%s: word %d is %+v", text, i, word)
			}
		}
	}
}
