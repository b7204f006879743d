package cmdline

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"example.com/runner/internal/transport"
)

func randomText(random *rand.Rand) string {
	pieces := []string{"a", " ", "#", "=", "'", `"`, "{{ x }}", "- ", "é", "%", "$", "*", "\t", "\n"}
	var text strings.Builder
	for range 1 + random.IntN(5) {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

func TestQuotedWordsSplitBack(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		words := []string{randomText(random), "", randomText(random)}
		if got := Split(transport.Quote(words...)); !slices.Equal(got, words) {
			t.Fatalf("%q came back as %q", words, got)
		}
	}
}

func TestEscapes(t *testing.T) {
	const text = `a\tb '\x41\s\'' \u00e9\xc3\xa9 \d\\`
	if got, want := SplitUnit(text), []string{"a\tb", "A '", "éé", `\d\`}; !slices.Equal(got, want) {
		t.Errorf("a unit has %q", got)
	}
	if got, want := Split(text), []string{"atb", "x41s'", "u00e9xc3xa9", `d\`}; !slices.Equal(got, want) {
		t.Errorf("other text has %q", got)
	}
}

func TestFlags(t *testing.T) {
	got, others := Flags(Split("run --on -t 'a b'\n--pass --x=1 --set=k=v -- --empty= stray --last"), func(name string) bool { return name == "pass" })
	if want := []Flag{{"on", "true"}, {"t", "a b"}, {"pass", "--x=1"}, {"set", "k=v"}, {"empty", ""}, {"last", "true"}}; !slices.Equal(got, want) || !slices.Equal(others, []string{"run", "stray"}) {
		t.Errorf("got %q and %q", got, others)
	}
}
