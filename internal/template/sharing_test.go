package template

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"example.com/runner/internal/value"
)

func randomTree(random *rand.Rand, depth int) any {
	if depth == 0 || depth < 5 && random.IntN(5) == 0 {
		return pick[any](random, "a", 1, nil)
	}
	first, second := randomTree(random, depth-1), randomTree(random, depth-1)
	return pick[any](random, []any{first, second}, value.NewDict(0, first, 1, second))
}

// A literal is built in full, whereas a variable is read in place until it is changed.
func TestAVariableActsAsItsLiteralAndIsNeverChanged(t *testing.T) {
	random, compared := rand.New(rand.NewPCG(5, 5)), 0
	for range 1500 {
		v, source := randomTree(random, 6), "{% set w = v[0] %}"
		for range 4 {
			at := pick(random, "v", "w", "(v | list)", "(v | first)")
			for range random.IntN(6) {
				at += pick(random, "[0]", "[1]", ".1", "[one]")
			}
			source += strings.ReplaceAll(pick(random, "{{ @ | default('-') }} ", "{{ @ is defined and 'a' in [@] }} ",
				"{% if @ is undefined %}{% elif @ is mapping %}{{ @.update({0: 'new'}) }}{% elif @ is sequence and @ is not string %}{{ @.insert(0, 'new') }}{% endif %}",
				"{% if @ is defined and @ is sequence and @ | length > 1 %}{{ @ | length }}{{ 'a' in @ }}{% do @.pop(1) %}{% endif %}"), "@", at)
		}
		source += "{{ v }} {{ w }}"
		before := value.Repr(v)
		env := Env{Scope: dictScope{value.NewDict("v", v, "one", 1)}}
		got, err := ask(env, "file", source)
		want, wantErr := ask(env, "file", fmt.Sprintf("{%% set v = %s %%}%s", before, source))
		if got != want || (err == nil) != (wantErr == nil) || isCrash(err) || value.Repr(v) != before {
			t.Fatalf("%s\non %s\n got %v (%v)\nwant %v (%v)", source, before, got, err, want, wantErr)
		}
		if err == nil {
			compared++
		}
	}
	if compared < 1000 {
		t.Errorf("only %d of the templates rendered", compared)
	}
}

func TestPassingAVariableOnCopiesNothing(t *testing.T) {
	users := make([]any, 1000)
	for i := range users {
		users[i] = value.NewDict("name", fmt.Sprint("u", i))
	}
	env := Env{Scope: dictScope{value.NewDict("users", users)}}
	for _, source := range []string{"users", "{'all': users}", "users[900].name", "users | last", "users | length", "users | default([])"} {
		objects := testing.AllocsPerRun(3, func() {
			if _, err := env.Expression(source, here); err != nil {
				t.Fatal(err)
			}
		})
		if objects > 50 {
			t.Errorf("%s: %.0f allocations", source, objects)
		}
	}
}
