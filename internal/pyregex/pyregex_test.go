package pyregex

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

func TestSub(t *testing.T) {
	for _, c := range []struct{ pattern, replacement, text, want string }{
		{`^(.)-(?=b)`, `\1_`, "a-b", "a_b"},
		{`(?P<k>\w+)=(\w+)`, `\2=\1 \g<k>\g<2>0`, "a=b", "b=a ab0"},
		{`(?P<q>['"]).*?(?P=q)`, `_`, `"a'b" c`, "_ c"},
		{`^((?!cgroup).)*$`, `\g<0> cgroup`, "quiet", "quiet cgroup"},
		{`x*`, `-`, "abxd", "-a-b--d-"},
		{`a??`, `-`, "ab", "---b-"},
		{`[^\W\d]`, `x`, "a1-", "x1-"},
		{`[\W\d^]`, `x`, "a1-", "axx"},
		{`a[\s\S]*b`, `x`, "a\n-b", "x"},
		{`a\Z`, `b`, "a\n", "a\n"},
		{`a$`, `b`, "a\n", "b\n"},
		{`a{,2}b`, `$1`, "aaab", "a$1"},
		{`a++a`, `x`, "aaa", "aaa"},
		{`[]a-c[]`, `.`, "[b]d", "...d"},
		{`\_\<a\>`, `\n\.\\`, "_<a>", "\n\\.\\"},
		{`(a)|(b)`, `[\2]`, "ab", "[][b]"},
		{"(?x) a # (comment\n b", `x`, "ab", "x"},
		{`(?a)\w`, `x`, "aé", "xé"},
		{`(?i)É`, `x`, "\xffé\xfe", "\xffx\xfe"},
		{`(<)?a(?(1)>)`, `x`, "<a> <a", "x <x"},
		{`{{ a }}`, `x`, "{{ a }}", "x"},
	} {
		re, err := Compile(c.pattern, 0)
		if err != nil {
			t.Error(err)
			continue
		}
		if got, _, err := re.Sub(c.text, c.replacement, 0); got != c.want || err != nil {
			t.Errorf("%s on %q: got %q, %v; want %q", c.pattern, c.text, got, err, c.want)
		}
	}
}

func TestAnchoring(t *testing.T) {
	re, _ := Compile(`a|ab`, Multiline)
	if m, _ := re.Match("x\nab"); m != nil {
		t.Error("Match matched after the start")
	}
	if m, _ := re.Search("x\nab"); m == nil {
		t.Error("Search found nothing")
	}
	if m, _ := re.FullMatch("ab"); m == nil {
		t.Error("FullMatch did not try the longer branch")
	}
	if got, n, _ := re.Sub("aaa", "b", 2); got != "bba" || n != 2 {
		t.Errorf("Sub with a count gave %q, %d", got, n)
	}
}

func TestRefusals(t *testing.T) {
	for _, pattern := range []string{`(`, `)`, `[a`, `*a`, `a**`, `\q`, `a\`, `(?<n>a)`, `(?P=n)`, `\2`, `[z-a]`} {
		if _, err := Compile(pattern, 0); err == nil {
			t.Errorf("%s compiled", pattern)
		}
	}
	re, _ := Compile(`(a)`, 0)
	for _, replacement := range []string{`\2`, `\g<n>`, `\q`, `\`} {
		if _, _, err := re.Sub("", replacement, 0); err == nil {
			t.Errorf("the replacement %s was accepted", replacement)
		}
	}
}

func TestTimeoutKeepsTheTextOut(t *testing.T) {
	re, _ := compile(`(a+)+$`, 0, 50*time.Millisecond)
	_, err := re.Search(strings.Repeat("a", 60) + "secret")
	if err == nil || !strings.Contains(err.Error(), "took more than") || strings.Contains(err.Error(), "secret") {
		t.Errorf("got %v", err)
	}
}

func TestAnyTextEscapedMatchesItself(t *testing.T) {
	random, alphabet := rand.New(rand.NewPCG(1, 2)), []rune("ab1()[]{},?*+-|^$\\.#<>P=!: \né")
	for range 3000 {
		runes := make([]rune, random.IntN(10))
		for i := range runes {
			runes[i] = alphabet[random.IntN(len(alphabet))]
		}
		text := string(runes)
		if re, err := Compile(text, 0); err == nil {
			if got, _, err := re.Sub(text, `\g<0>`, 0); got != text || err != nil {
				t.Fatalf("replacing matches of %q with themselves gave %q, %v", text, got, err)
			}
		}
		re, err := Compile(Escape(text), 0)
		if err != nil {
			t.Fatal(err)
		}
		if m, _ := re.FullMatch(text); m == nil {
			t.Fatalf("%q escaped does not match itself", text)
		}
	}
}
