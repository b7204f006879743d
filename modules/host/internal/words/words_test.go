package words

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"example.com/runner/internal/transport"
)

func TestSplit(t *testing.T) {
	for text, want := range map[string][]string{
		" a \t b\n":       {"a", "b"},
		`a"b c"d '' "" #`: {"ab cd", "", "", "#"},
		`"x\"y\z\\" '\'`:  {`x"y\z\`, `\`},
		`a\ b \$c`:        {"a b", "$c"},
		"":                nil,
	} {
		if got, err := Split(text); err != nil || !slices.Equal(got, want) {
			t.Errorf("Split(%q) = %q, %v; want %q", text, got, err, want)
		}
	}
	for _, text := range []string{`a "b`, `'`, `a\`} {
		if got, err := Split(text); err == nil {
			t.Errorf("Split(%q) = %q, want an error", text, got)
		}
	}
}

func TestSplitUndoesQuote(t *testing.T) {
	random, pieces := rand.New(rand.NewPCG(1, 1)), []string{"a", " ", "\n", "'", `"`, `\`, "$", "é", "\xff"}
	for range 2000 {
		want := make([]string, 1+random.IntN(4))
		for i := range want {
			var word strings.Builder
			for range random.IntN(6) {
				word.WriteString(pieces[random.IntN(len(pieces))])
			}
			want[i] = word.String()
		}
		if got, err := Split(transport.Quote(want...)); err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %q, %v; want %q", got, err, want)
		}
	}
}
