package ini

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	file, err := Parse("f", "[DEFAULT]\nall=1\n# note\n[a]\r\n  Key : x=y ; note\r\n  url = a;b#c\n  long = one\n\n    two\n[b]\n", Options{InlineComments: true})
	if err != nil {
		t.Fatal(err)
	}
	for key, want := range map[string]string{"key": "x=y", "url": "a;b#c", "long": "one\n\ntwo", "all": "1"} {
		if entry, _ := file.Get("a", key); entry.Value != want {
			t.Errorf("%s is %q, want %q", key, entry.Value, want)
		}
	}
	for text, want := range map[string]string{
		"a=1": "f:1:1: this line is in no section", "[a]\n hunter2": `f:2:2: expected "key = value"`,
		"[a]\nk=1\nK=2": "f:3:1: the key k is repeated", "[a]\n[a]": "f:2:1: the section [a] is repeated",
	} {
		if _, err := Parse("f", text, Options{}); fmt.Sprint(err) != want {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("[a]\r\n  Key : x=y ; note\n  long = one\n\n    two\n[b]\n", true)
	f.Add("k=1\n[\xff", false)
	f.Fuzz(func(t *testing.T, text string, inlineComments bool) {
		file, err := Parse("f", text, Options{InlineComments: inlineComments, FirstSection: "s"})
		if err != nil && !strings.HasPrefix(err.Error(), "f:") {
			t.Errorf("no position in %v", err)
		}
		if len(file.Entries) > len(text) {
			t.Errorf("%d entries from %d bytes", len(file.Entries), len(text))
		}
	})
}

func TestWhatIsReadCanBeWrittenAndReadAgain(t *testing.T) {
	random, pieces, read := rand.New(rand.NewPCG(3, 4)), []string{"\n", "\n", " ", "k", "j", "=", ":", "#", "é", "\nv=", "\nw="}, 0
	for range 3000 {
		var text, written strings.Builder
		for range random.IntN(12) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		file, err := Parse("f", text.String(), Options{FirstSection: "s"})
		if err != nil {
			continue
		}
		for _, e := range file.Entries {
			fmt.Fprintf(&written, "%s = %s\n", e.Key, strings.ReplaceAll(e.Value, "\n", "\n "))
		}
		again, err := Parse("f", written.String(), Options{FirstSection: "s"})
		for _, e := range file.Entries {
			read++
			if same, _ := again.Get("s", e.Key); err != nil || same.Value != e.Value {
				t.Fatalf("%q: %s is %q, then %q (%v)", &text, e.Key, e.Value, same.Value, err)
			}
		}
	}
	if read < 500 {
		t.Errorf("only %d entries were read", read)
	}
}
