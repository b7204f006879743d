package files

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestEditingAnINIFileSettlesAndKeepsOtherOptions(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	pool := []string{"[s]", "[t] ; why", "a=1", "a = 2", "# a = 1", ";a=3", "a", "ab = other", "other=a", "", "# other"}
	coin := func() bool { return random.IntN(2) == 0 }
	for range 2000 {
		var lines []string
		for range random.IntN(8) {
			lines = append(lines, pool[random.IntN(len(pool))])
		}
		text := strings.Join(lines, "\n")
		a := iniFileArgs{Section: []string{"", "s"}[random.IntN(2)], Option: "a", Values: []string{"1", "4"}[:random.IntN(3)],
			State: []string{"present", "absent"}[random.IntN(2)], Exclusive: coin(), NoExtraSpaces: coin(), IgnoreSpaces: coin(), ModifyInactive: coin()}
		edited, _, _ := a.edit(text)
		again, _, _ := a.edit(edited)
		added := strings.Contains(strings.ReplaceAll(edited, " ", ""), "a=4\n")
		if again != edited || strings.Count(edited, "other") != strings.Count(text, "other") || added != (a.State == "present" && len(a.Values) == 2) {
			t.Fatalf("%+v\n%q became %q, then %q", a, text, edited, again)
		}
	}
}

func TestFindReadsShellPatterns(t *testing.T) {
	for pattern, names := range map[string][2]string{
		"*.log": {"a\nb.log", "a.log.1"}, "a?c": {"aéc", "ac"}, "[!a-c]x": {"dx", "bx"}, "[]^]": {"^", "a"}, "a[": {"a[", "a"}, `(a)+\`: {`(a)+\`, "a"},
	} {
		compiled, err := findArgs{}.compile([]string{pattern})
		takes, _ := matchesAny(compiled, names[0])
		alsoTakes, _ := matchesAny(compiled, names[1])
		if err != nil || !takes || alsoTakes {
			t.Errorf("%s: takes %q: %v, takes %q: %v, error %v", pattern, names[0], takes, names[1], alsoTakes, err)
		}
	}
}
