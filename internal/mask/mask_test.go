package mask

import (
	"encoding/base64"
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
		"c2VjcmV0Cg==":        "#",
		"se cret, sec-ret":    "se cret, sec-ret",
		`a\npw\n`:             `a\n#\n`,
		"DOMAIN\\secret":      "DOMAIN\\#",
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

func TestSecretsInDisguise(t *testing.T) {
	var m Masker
	m.AddAll([]any{`it's "é" & more`, "first line\n  second line", 482913})
	for _, text := range []string{`it's \"\u00e9\" & more`, `it's \"é\" & more`, `it'"'"'s "é" & more`, "it%27s%20%22%C3%A9%22%20%26%20more", "second line",
		"it's \"é\"\n    & more", `first\n  line second line`} {
		if got := m.Text(text); got != Hidden {
			t.Errorf("%q shows as %q", text, got)
		}
	}
	for _, before := range []string{"", "u", "u:"} {
		encoded := base64.StdEncoding.EncodeToString([]byte(before + `it's "é" & more`))
		if left := strings.ReplaceAll(m.Text(encoded), Hidden, ""); left != "" {
			t.Errorf("%s leaves %s", encoded, left)
		}
	}
	if got := value.Repr(m.Value([]any{482913, 7})); got != "['********', 7]" {
		t.Errorf("numbers: %s", got)
	}
}

func TestAReplacedSecretIsHidden(t *testing.T) {
	const head = "--- before\n+++ after\n@@ -1,5 +1,5 @@\n"
	diff := head + "-size: 1\n+size: 2\n same\n-token: old\n\\ No newline\n+token: #\n same\n-url: #@a\n+url: #@b\n"
	want := strings.Replace(diff, "-token: old", "-#", 1)
	if got := strings.ReplaceAll(Replaced(strings.ReplaceAll(diff, "#", Hidden)), Hidden, "#"); got != want {
		t.Errorf("got\n%s", got)
	}
}
