package mask

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"gopkg.in/yaml.v3"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
)

// The letters G to Z are only ever in secrets, so one that is left is a leak.
func randomSecret(random *rand.Rand, parts int) string {
	odd := []string{`"`, `'`, `\`, " ", "\n", "\t", "é", "😀", "<", "&", "/", "-", "+", "#", ",", ": ", "%", `\n`, "\x01", "n"}
	secret := "Q"
	for range parts {
		if random.IntN(3) == 0 {
			secret += odd[random.IntN(len(odd))]
		}
		secret += string(rune('G' + random.IntN(14)))
	}
	return secret
}

func TestNoSecretSurvivesNestedQuoting(t *testing.T) {
	quotings := []func(string) string{
		func(s string) string { return value.Repr(s) }, strconv.Quote, strconv.QuoteToASCII,
		func(s string) string { data, _ := json.Marshal([]string{s}); return string(data) },
		func(s string) string { data, _ := yaml.Marshal(map[string]string{"a": s}); return string(data) },
		func(s string) string { return "'" + strings.ReplaceAll(s, "'", `'"'"'`) + "'" },
		func(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" },
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 400 {
		var m Masker
		secret := randomSecret(random, 1+random.IntN(1+random.IntN(100)))
		m.Add(secret)
		text := "before " + secret + " after"
		for range random.IntN(5) {
			text = quotings[random.IntN(len(quotings))](text)
		}
		got := m.Text(text)
		if strings.ContainsAny(got, "GHIJKLMNOPQRST") || !strings.Contains(got, "before") || !strings.Contains(got, "after") {
			t.Fatalf("%q in %s shows as %s", secret, text, got)
		}
		if got := m.Text("?a=" + url.QueryEscape(secret)); got != "?a="+Hidden {
			t.Fatalf("%q in a URL shows as %s", secret, got)
		}
	}
}

func wrapped(text string, width int) (lines []string) {
	for line := range slices.Chunk([]byte(base64.StdEncoding.EncodeToString([]byte(text))), width) {
		lines = append(lines, string(line))
	}
	return lines
}

// decodable reports whether five bytes of the secret in a row, or all of a shorter one, can be decoded from text.
func decodable(text, secret string) bool {
	size := min(len(secret), 5)
	for word := range strings.FieldsSeq(strings.NewReplacer(Hidden, " ", "\n", "", "=", "").Replace(text)) {
		for start := range min(4, len(word)) {
			data, _ := base64.RawStdEncoding.DecodeString(word[start:]) // it gives what came before a stray character
			for i := 0; i+size <= len(secret); i++ {
				if strings.Contains(string(data), secret[i:i+size]) {
					return true
				}
			}
		}
	}
	return false
}

func TestNoSecretSurvivesBase64(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 400 {
		var m Masker
		secret := randomSecret(random, 1+random.IntN(1+random.IntN(150)))
		m.Add(secret)
		lines := wrapped(strings.Repeat("a", random.IntN(70))+":"+secret+[]string{"", "\n", "@a"}[random.IntN(3)], []int{60, 64, 76, 9999}[random.IntN(4)])
		text := strings.Join(lines, "\n")
		if !decodable(text, secret) {
			t.Fatalf("the check does not find %q in %s", secret, text)
		}
		inList := strings.Join(textsOf(m.Value(value.From(lines))), "\n")
		for _, got := range []string{m.Text(text), inList, strings.ReplaceAll(strings.Trim(m.Text(strconv.Quote(text)), `"`), `\n`, "\n")} {
			if decodable(got, secret) {
				t.Fatalf("%q in\n%s\nshows as\n%s", secret, text, got)
			}
		}
	}
}

func textsOf(list any) (texts []string) {
	for _, item := range list.([]any) {
		texts = append(texts, item.(string))
	}
	return texts
}

func TestBase64InPartsAndTwice(t *testing.T) {
	var m Masker
	long, odd := strings.Repeat("a long secret 12345 ", 20), `p@ss"word>>>???`
	m.AddAll([]any{long, odd, "passwörd-12345"})
	lines := wrapped(long, 76)
	encode := func(text string) string { return wrapped(text, 9999)[0] }
	for _, text := range append(lines[:len(lines)-1], encode(`{"auth": "`+encode("bot:"+odd)+`"}`), encode(strconv.Quote(odd)),
		encode(strconv.Quote(strconv.Quote(odd))), encode(`{"a": "passw\u00f6rd-12345"}`), encode(`"passw\\u00f6rd-12345"`)) {
		if got := m.Text(text); got != Hidden {
			t.Errorf("%s shows as %s", text, got)
		}
	}
	if text := base64.URLEncoding.EncodeToString([]byte(odd)); m.Text(text) != Hidden {
		t.Errorf("%s shows as %s", text, m.Text(text))
	}
}

func TestOtherTextIsLeftAlone(t *testing.T) {
	var m Masker
	m.AddAll([]any{"123456", "pw", "ops", "vault-pass", "prod-db", "------a", "a'b"})
	random, noise := rand.New(rand.NewPCG(5, 6)), make([]byte, 30_000)
	for i := range noise {
		noise[i] = byte(random.Uint32())
	}
	for _, text := range []string{"1\n2\n3\n4\n5\n6", "123 456", "pwd stops", "vault password", "prod_db proddb", "-a ab",
		base64.StdEncoding.EncodeToString(noise), base64.StdEncoding.EncodeToString([]byte("pwd stops"))} {
		if got := m.Text(text); got != text {
			t.Errorf("%.40q shows as %.40q", text, got)
		}
	}
}

func TestASecretIsFoundAnywhereInALongText(t *testing.T) {
	var m Masker
	m.AddAll([]any{`quo"ted secret`, "pw"})
	for length := window - longestPattern - 20; length < window+20; length++ {
		filler := strings.Repeat("x", length)
		if got := m.Text(filler + `quo\"ted secret` + filler); got != filler+Hidden+filler {
			t.Fatalf("after %d characters: %s", length, strings.Trim(got, "x"))
		}
		if text := filler + "pw " + filler; m.Text(text) != text {
			t.Fatalf("after %d characters, the end of a word is hidden", length)
		}
	}
}

func TestExpectedSecretsAreLearntOnceBeforeAnyOutput(t *testing.T) {
	var m Masker
	var calls atomic.Int32
	m.Expect(func() { m.Expect(func() { calls.Add(1); m.Add("hunter2") }) })
	if got := m.Text("hunter2") + m.Text("hunter2"); got != Hidden+Hidden || calls.Load() != 1 {
		t.Errorf("got %s after %d calls", got, calls.Load())
	}
}

func TestFieldsNamesAndErrors(t *testing.T) {
	var m Masker
	m.Pin([]string{"hunter2-shown"})
	m.Add("hunter2")
	type word string
	type record struct {
		Hosts []string `mask:"name"`
		Own   word
		Kept  string `mask:"-"`
		Inner *struct{ Text map[string]string }
	}
	given := record{[]string{"hunter2", "a", "hunter2 ", "hunter2", "hunter2-shown"}, "hunter2", "hunter2", &struct{ Text map[string]string }{map[string]string{"k": "hunter2"}}}
	got := Fields(&m, given)
	if shown := fmt.Sprint(got.Hosts, got.Own, " ", got.Kept, *got.Inner); shown != "[********#1 a ******** #2 ********#1 hunter2-shown]hunter2 hunter2{map[k:********]}" {
		t.Errorf("got %s", shown)
	}
	if given.Hosts[0] != "hunter2" || given.Inner.Text["k"] != "hunter2" {
		t.Errorf("the original became %v", given)
	}
	clean, pos := errors.New("clean"), diag.Pos{File: "a.yaml", Line: 1}
	err := m.Error(errors.Join(clean, diag.Hint(diag.Errorf(pos, "bad"), "did you mean hunter2?"), diag.Hint(errors.New("hunter2"), "retry")))
	findings := diag.Split(err)
	if at, _ := diag.PosOf(findings[1]); at != pos || !errors.Is(err, clean) || err.Error() != "clean\na.yaml:1: bad\n"+Hidden ||
		diag.HintOf(findings[1]) != "did you mean "+Hidden+"?" || diag.HintOf(findings[2]) != "retry" {
		t.Errorf("got %q", findings)
	}
}

func BenchmarkText(b *testing.B) {
	var text strings.Builder
	for i := range 16_000 {
		fmt.Fprintf(&text, "Jan 2 host kernel: message number %d with some more text in it\n", i)
	}
	for _, size := range [][2]int{{100, 3}, {100, 24}, {5000, 24}} {
		var m Masker
		random := rand.New(rand.NewPCG(7, 8))
		for range size[0] {
			m.Add(randomSecret(random, size[1]))
		}
		b.Run(fmt.Sprintf("%d secrets of %d", size[0], size[1]), func(b *testing.B) {
			b.SetBytes(int64(text.Len()))
			for b.Loop() {
				m.Text(text.String())
			}
		})
	}
}
