package template

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"example.com/runner/internal/value"
)

func usageOf(source string) *Usage {
	u := &Usage{Lookups: map[string]Lookup{"template": func(Env, []any, *value.Dict) ([]any, error) { return nil, nil }}}
	u.AddFile("t.j2", source, FileOptions{})
	return u
}

func TestUsageReads(t *testing.T) {
	for source, want := range map[string]string{
		"{{ a.b[c] ~ range(d) }}":                                     "a c d",
		"{{ a.b | default(c) }}{{ d }}":                               "a? c? d",
		"{% if a is not defined %}{{ b }}{% endif %}":                 "a? b",
		"{% for k, v in a if v %}{{ k }}{{ loop.index }}{% endfor %}": "a",
		"{% set a = a + b %}{{ a }}":                                  "a b",
		"{% macro m(p, q=a) %}{{ p }}{{ b }}{% endmacro %}{{ m() }}":  "a b",
		"{% raw %}{{ a }}{% endraw %}{# {{ b }} #}":                   "",
		"{{ lookup('template', '{{ a }}.j2') }}":                      "a",
	} {
		var got []string
		for _, read := range usageOf(source).Reads {
			if got = append(got, read.Name); read.Optional {
				got[len(got)-1] += "?"
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s reads %q, want %q", source, got, want)
		}
	}
}

func TestUsageProblemsHavePositions(t *testing.T) {
	u := usageOf("{{ lookup('tempalte', 'x') }}\n{{ a | indent(frist=true) | nope }} {{ a.splitt() }} {{ a.split() }}")
	want := "t.j2:2:29: unknown filter 'nope'\nt.j2:1:4: unknown lookup 'tempalte'\n" +
		"t.j2:2:8: indent: unknown argument 'frist'\nt.j2:2:42: unknown method 'splitt'"
	if got := errors.Join(u.Problems...); got == nil || got.Error() != want {
		t.Errorf("got\n%v", got)
	}
}

func TestShape(t *testing.T) {
	for source, want := range map[string]string{
		"{{ os }}.yml": "*.yml", "setup-{{ a ~ '-x' }}.yml": "setup-*-x.yml", "{% if a %}b{% endif %}.j2": "*.j2", "{{ a": "*",
	} {
		if got := Shape(&value.Template{Source: source}); got != want {
			t.Errorf("%s has the shape %q", source, got)
		}
	}
}

type askedScope map[string]bool

func (s askedScope) Names() []string { return nil }

func (s askedScope) Lookup(name string) (any, bool) {
	s[name] = true
	return []any{1}, true
}

// Every name is new where it is bound, since the walk does not track where a block ends.
func TestUsageListsWhateverAnEvaluationReads(t *testing.T) {
	forms := []string{"{{ V }}B", "{% if V and V %}B{% else %}B{% endif %}", "{% for L in V if V %}{{ L }}B{% endfor %}",
		"{% set L = V + V %}{{ L }}B", "{% with L = V %}{{ L }}B{% endwith %}", "{% filter upper %}B{% endfilter %}",
		"{% macro L(p=V) %}{{ p }}B{% endmacro %}{{ L() }}", "{{ V | default(V) | join(V | string) }}", "{{ {'k': V}.get('k', V) if V else V }}"}
	r := rand.New(rand.NewPCG(3, 4))
	var build func(depth int) string
	build = func(depth int) string {
		var b strings.Builder
		local := fmt.Sprint("l", r.Uint32())
		for _, c := range forms[r.IntN(len(forms))] {
			switch {
			case c == 'V':
				fmt.Fprint(&b, "v", r.IntN(30))
			case c == 'L':
				b.WriteString(local)
			case c != 'B':
				b.WriteRune(c)
			case depth > 0:
				b.WriteString(build(depth - 1))
			}
		}
		return b.String()
	}
	for range 300 {
		source, asked := build(3), askedScope{}
		if _, err := (Env{Scope: asked}).RenderFile("t.j2", source, FileOptions{}); err != nil {
			t.Fatalf("%s: %v", source, err)
		}
		reads := usageOf(source).Reads
		for name := range asked {
			if !slices.ContainsFunc(reads, func(read Read) bool { return read.Name == name }) {
				t.Fatalf("%s reads %s, which is not listed", source, name)
			}
		}
		if i := slices.IndexFunc(reads, func(read Read) bool { return read.Name[0] != 'v' }); i >= 0 {
			t.Fatalf("%s: the local %s is listed", source, reads[i].Name)
		}
	}
}
