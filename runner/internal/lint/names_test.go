package lint

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

func TestFitsAgreesWithARegularExpression(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	word := func(letters string) (text string) {
		for range r.IntN(6) {
			text += string(letters[r.IntN(len(letters))])
		}
		return text
	}
	for range 5000 {
		text, shape := word("ab"), word("ab*")
		if want := regexp.MustCompile("^" + strings.ReplaceAll(shape, "*", ".*") + "$").MatchString(text); fits(text, shape) != want {
			t.Fatalf("fits(%q, %q) is not %v", text, shape, want)
		}
	}
}
