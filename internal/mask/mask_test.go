package mask

import (
	"math/rand/v2"
	"strings"
	"testing"

	"example.com/runner/internal/value"
)

func TestText(t *testing.T) {
	var m Masker
	for _, secret := range []string{"pw", "secret", "secret-and-more", "two\nlines here", ""} {
		m.Add(secret)
	}
	for text, want := range map[string]string{
		"pw and pwd":          "# and pwd",
		"a secret-and-more.":  "a #.",
		"xsecretx":            "x#x",
		`['two\nlines here']`: "['#']",
		"c2VjcmV0Cg==":        "#Cg==",
	} {
		if got := strings.ReplaceAll(m.Text(text), Hidden, "#"); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
	given := value.NewDict("a", []any{"secret", 1})
	if got := value.Repr(m.Value(given)); got != "{'a': ['********', 1]}" || value.Repr(given) != "{'a': ['secret', 1]}" {
		t.Errorf("got %s from %s", got, value.Repr(given))
	}
}

func TestNoSecretSurvives(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	word := func(n int) string {
		letters := make([]byte, n)
		for i := range letters {
			letters[i] = `ab$.\`[random.IntN(5)]
		}
		return string(letters)
	}
	for range 500 {
		var m Masker
		first, second := word(6+random.IntN(4)), word(6+random.IntN(4))
		m.AddAll([]any{first, value.NewDict("k", second)})
		if got := m.Text(word(3) + first + word(2) + second + first); strings.Contains(got, first) || strings.Contains(got, second) {
			t.Fatalf("%q or %q is in %q", first, second, got)
		}
	}
}
