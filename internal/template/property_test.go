package template

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
)

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

// survives checks what must hold of any source: a plain value, or an error with a position.
func survives(t *testing.T, env Env, where, source string) {
	t.Helper()
	got, err := ask(env, where, source)
	if _, placed := diag.PosOf(err); isCrash(err) || err != nil && !placed {
		t.Errorf("%s %q: %v", where, source, err)
	}
	if err == nil && !isPlain(got) && got != (value.Omit{}) {
		t.Errorf("%s %q gave %#v", where, source, got)
	}
}

func FuzzTemplate(f *testing.F) {
	for _, file := range []string{"syntax", "lookups"} {
		for _, r := range readRows(f, "testdata/recorded/"+file+".tsv") {
			_, source := r.parts()
			f.Add(source)
		}
	}
	env := recordedEnv(f)
	f.Fuzz(func(t *testing.T, source string) {
		for _, where := range []string{"value", "file", "when", "expr"} {
			survives(t, env, where, source)
		}
	})
}

func TestDamagedTemplatesNeverCrash(t *testing.T) {
	random, env, files := rand.New(rand.NewPCG(1, 1)), recordedEnv(t), recordedRows(t)
	for _, file := range slices.Sorted(maps.Keys(files)) {
		for _, r := range slices.Repeat(files[file], 4) {
			where, source := r.parts()
			from := random.IntN(len(source))
			to := min(from+pick(random, 0, 1, 3, 999), len(source))
			survives(t, env, where, source[:from]+pick(random, "", "{{", "}}", "{%", "%}", "{#", "-", "(", "]", "'", `\`, ",", ".", "|", "\xff", "\n")+source[to:])
		}
	}
}

func TestBuiltinsNeverCrash(t *testing.T) {
	random, env := rand.New(rand.NewPCG(2, 2)), recordedEnv(t)
	operand := func() string {
		return pick(random, "s", "e", "u", "ml", "n", "0", "1", "(-1)", "f", "t", "nul", "l", "sl", "[]", "d", "{}", "hs", "conf", "own", "(1, 2)",
			"missing", "omit", "range", "now()", "(now() - now())", "namespace()", "'name'", "'%'", "'{'", "'upper'", "('a' if false)",
			"9223372036854775807", "(-9223372036854775807 - 1)", "1e999", "('nan' | float)")
	}
	try := func(form func() string, known builtins) {
		for _, name := range slices.Sorted(maps.Keys(known)) {
			for range 120 {
				args := make([]string, min(random.IntN(len(known[name].params)+2), 4))
				for i := range args {
					args[i] = operand()
				}
				if params := known[name].params; len(params) > 0 && random.IntN(2) == 0 {
					args = append(args[:min(len(args), known[name].required)], pick(random, params...)+"="+operand())
				}
				survives(t, env, "value", fmt.Sprintf("{{ %s%s(%s) }}", form(), name, strings.Join(args, ", ")))
			}
		}
	}
	try(func() string { return operand() + " | " }, filters)
	try(func() string { return operand() + " is " }, tests)
	try(func() string { return "" }, globals)
	try(func() string { return pick(random, "s.", "e.", "u.") }, stringMethods)
	try(func() string { return pick(random, "l.", "[].", "hs.") }, listMethods)
	try(func() string { return pick(random, "d.", "{}.") }, dictMethods)
	for range 5000 {
		form := pick(random, "%s + %s ~ %s", "%s * %s - %s", "%s // %s ** %s", "%s %% %s / %s", "%s < %s in %s", "%s[%s] == %s", "%s[%s::%s]")
		survives(t, env, "value", "{{ "+fmt.Sprintf(form, operand(), operand(), operand())+" }}")
	}
}

func randomText(random *rand.Rand) string {
	var b strings.Builder
	for range pick(random, 0, 1, 2, 3, 30) {
		b.WriteString(pick(random, "a", "word ", " ", "\n", "\t", "\r", ":", "#", "-", "?", "'", `"`, `\`, ",", "[", "{{", "1", ".", "e", "no", "~", "é", "😀", "\u2028", "\x00"))
	}
	return b.String()
}

func randomValue(random *rand.Rand, depth int) any {
	kind, count := random.IntN(5), random.IntN(4)
	if depth == 0 || kind > 1 {
		return pick[any](random, randomText(random), randomText(random), nil, true, random.Int(), -1.5, 1e22, 2.0)
	}
	all, d := []any{}, &value.Dict{}
	for range count {
		all = append(all, randomValue(random, depth-1))
		d.Set(randomText(random), all[len(all)-1])
	}
	return []any{all, d}[kind]
}

func TestWrittenValuesReadBack(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for range 1000 {
		v := randomValue(random, 3)
		env := Env{Scope: dictScope{value.NewDict("v", v)}}
		for _, source := range []string{
			"v | to_json | from_json", "v | to_nice_json(ensure_ascii=false) | from_json", "v | to_yaml(width=20) | from_yaml",
			"v | to_nice_yaml | from_yaml", "v | to_nice_yaml(indent=2, default_style='|') | from_yaml", value.Repr(v),
		} {
			if got, err := env.Expression(source, here); err != nil || !value.Equal(got, v) {
				t.Fatalf("%s of %s: got %s, %v", source, value.Repr(v), value.Repr(got), err)
			}
		}
	}
}

func TestLawsOfPython(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	for range 500 {
		vars := value.NewDict("a", random.IntN(41)-20, "b", pick(random, -7, -1, 1, 3), "s", randomText(random),
			"l", value.From(random.Perm(random.IntN(6))), "m", value.From(random.Perm(random.IntN(6))))
		for _, law := range []string{
			"a // b * b + a % b == a and (a % b) * b >= 0",
			"s[:a] ~ s[a:] == s and l[:a] + l[a:] == l and s[::-1][::-1] == s",
			"range(0, a, b) | list == range(0, a + b * 9, b) | select('lt' if b > 0 else 'gt', a) | list",
			"s.split(' ') | join(' ') == s and s.rsplit(' ') == s.split(' ') and s.splitlines(true) | join == s",
			"s | b64encode | b64decode == s and s | urlencode | urldecode == s and s is match(s | regex_escape)",
			"l | union(m) | sort == (l | intersect(m) + l | symmetric_difference(m)) | sort",
			"(l | join('.') ~ '.1') is version(m | join('.') ~ '.1', '<') == ((l + [1]) < (m + [1]))",
		} {
			if holds, err := (Env{Scope: dictScope{vars}}).Condition(law, here); !holds {
				t.Fatalf("%s fails for %s: %v", law, value.Repr(vars), err)
			}
		}
	}
}
