package template

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"example.com/runner/internal/value"
)

func TestANumberIsTypedTextOrItsNumber(t *testing.T) {
	env := envOf(t, "{pin: 010, v: 1.10, mode: 0644, big: 1_000, urls: {1.10: a, 010: b}, users: [{pin: 007}, {pin: 12:30}]}")
	for source, want := range map[string]string{
		"{{ pin }}": "010", "v{{ v }}": "v1.10", "{{ pin ~ v }}": "0101.10", "{{ [pin, v] | join(' ') }}": "010 1.10",
		"{{ '%s %d %o' % (pin, pin, mode) }}": "010 8 644", "{{ '{} {:d}'.format(v, big) }}": "1.10 1000",
		"{{ nothing | default(pin) }}": "010", "{{ pin | b64encode }}": "MDEw", "{{ v is version('1.9', '>') }}": "True",
		"{{ pin + 1 }} {{ -v }} {{ big // 10 }} {{ pin | int }} {{ v | float }}":     "9 -1.1 100 8 1.1",
		"{{ pin == 8 }} {{ v | type_debug }} {{ mode is integer }} {{ pin in [8] }}": "True float True True",
		"{{ urls[v] }}{{ urls[1.1] }}{{ urls[8] }} {{ urls | join(',') }}":           "aab 1.10,010",
		"{{ users | map(attribute='pin') | join(' ') }}":                             "007 12:30",
		"{{ users | json_query('[].pin') | join(' ') }}":                             "007 12:30",
		"{{ {'mode': mode, 'v': v, 'n': big} | to_json }}":                           `{"mode": 420, "v": 1.10, "n": 1000}`, "{{ users | to_yaml }}": "- {pin: 007}\n- {pin: 12:30}\n",
	} {
		if got, err := ask(env, "value", source); err != nil || value.Text(got) != want {
			t.Errorf("%s: got %q, %v; want %q", source, value.Text(got), err, want)
		}
	}
	if _, err := ask(env, "value", "{{ users | to_json }}"); err == nil || !strings.Contains(err.Error(), "the value of pin is read as a number") {
		t.Errorf("to_json of 007: got %v", err)
	}
}

// Whatever works on a number works on its numeral, and gives what it does for that number or else for the typed text.
func TestBuiltinsTakeNumerals(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	const vars = "{x: %[1]s, l: [%[1]s, 3, %[1]s], d: {%[1]s: a, k: %[1]s}, s: text}"
	unsteady := []string{"random", "shuffle", "password_hash", "vault", "strftime", "now", "lipsum"}
	for _, spellings := range [][2]string{{"010", "8"}, {"1.10", "1.1"}, {"000", "0"}} {
		typed, number := envOf(t, fmt.Sprintf(vars, spellings[0])), envOf(t, fmt.Sprintf(vars, spellings[1]))
		quoted := envOf(t, fmt.Sprintf(vars, "'"+spellings[0]+"'"))
		printed := envOf(t, fmt.Sprintf(`{x: "%[1]s", l: "[%[1]s, 3, %[1]s]", d: "{%[1]s: 'a', 'k': %[1]s}"}`, spellings[0]))
		answer := func(env Env, source string) (string, error) {
			v, err := ask(env, "value", source)
			return strings.NewReplacer(spellings[0], spellings[1], "'", "", " ", "").Replace(value.Repr(v)), err
		}
		try := func(form string, known builtins) {
			for _, name := range slices.Sorted(maps.Keys(known)) {
				for range 20 {
					args := make([]string, min(random.IntN(len(known[name].params)+1), 3))
					for i := range args {
						args[i] = pick(random, "x", "x", "l", "2")
					}
					source := fmt.Sprintf(form, pick(random, "x", "x", "l", "d"), name, strings.Join(args, ", "))
					got, err := answer(typed, source)
					asNumber, numberErr := answer(number, source)
					refused := err != nil && strings.HasSuffix(name, "json") && strings.Contains(err.Error(), "is read as a number")
					if refused || numberErr != nil || err == nil && (got == asNumber || slices.Contains(unsteady, name)) {
						continue
					}
					asText, _ := answer(quoted, source)
					asPrinted, _ := answer(printed, source)
					if err != nil || got != asText && got != asPrinted {
						t.Errorf("%s with %s: got %s, %v; the number gives %s", source, spellings[0], got, err, asNumber)
					}
				}
			}
		}
		try("{{ %s | %s(%s) }}", filters)
		try("{{ %s is %s(%s) }}", tests)
		try("{{ %s.%s(%s) }}", listMethods)
		try("{{ %s.%s(%s) }}", dictMethods)
		try("{{ %.0s%s(%s) }}", globals)
	}
}
