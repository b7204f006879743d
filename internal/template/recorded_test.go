package template

import (
	"errors"
	"os"
	"testing"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
	"example.com/runner/internal/yamlfile"
)

type dictScope struct{ vars *value.Dict }

func (s dictScope) Lookup(name string) (any, bool) { return s.vars.Get(name) }
func (s dictScope) Names() []string                { return s.vars.Keys() }

// standInLookups take the place of the engine's plugins of the same names.
var standInLookups = map[string]Lookup{
	"list": func(_ Env, terms []any, _ *value.Dict) ([]any, error) { return terms, nil },
	"vars": func(env Env, terms []any, _ *value.Dict) (found []any, err error) {
		for _, term := range terms {
			v, ok := env.Scope.Lookup(value.Text(term))
			if !ok {
				return nil, Undefined(value.Text(term), env.Scope)
			}
			found = append(found, v)
		}
		v, err := env.Eval(found)
		found, _ = v.([]any)
		return found, err
	},
}

func envOf(t testing.TB, source string) Env {
	node, err := yamlfile.Parse("vars.yaml", []byte(source), nil)
	if err != nil {
		t.Fatal(err)
	}
	return Env{Scope: dictScope{node.Value().(*value.Dict)}, Lookups: standInLookups}
}

func read(t testing.TB, path string) []byte {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func recordedEnv(t testing.TB) Env { return envOf(t, string(read(t, "testdata/vars.yaml"))) }

var here = diag.Pos{File: "play.yaml", Line: 3, Column: 7}

// ask evaluates source where a row, or a conformance case, says that it stands.
func ask(env Env, where, source string) (any, error) {
	switch where {
	case "file":
		return env.RenderFile("file.j2", source, FileOptions{})
	case "when":
		return env.Condition(value.Trust(source, here), here)
	case "expr":
		return env.Eval(&value.Template{Source: source, Pos: here, Native: true})
	}
	return env.Eval(value.Trust(source, here))
}

func answerOf(env Env, probe string) (string, error) {
	where, source := row{probe: probe}.parts()
	switch got, err := ask(env, where, source); {
	case err != nil:
		return "error", err
	case got == value.Omit{}:
		return "omit", nil
	default:
		return asJSON(got), nil
	}
}

func TestRecordedAnswers(t *testing.T) {
	env, differences := recordedEnv(t), map[string]string{}
	for _, r := range readRows(t, "testdata/differences.tsv") {
		differences[r.probe] = r.answer
	}
	for file, rows := range recordedRows(t) {
		for _, r := range rows {
			want, differs := differences[r.probe]
			if delete(differences, r.probe); !differs {
				want = r.answer
			} else if want == r.answer {
				t.Errorf("%s is no difference", r.probe)
			}
			if got, err := answerOf(env, r.probe); got != want || isCrash(err) {
				t.Errorf("%s: %s\n got %s (%v)\nwant %s", file, r.probe, got, err, want)
			}
		}
	}
	for probe := range differences {
		t.Errorf("Ansible's answer to %s is not recorded", probe)
	}
}

func TestConformanceExpressions(t *testing.T) {
	parsed, err := value.ParseJSON(read(t, "../../testdata/conformance/expressions.json"))
	if err != nil {
		t.Fatal(err)
	}
	field := func(d any, key string) any {
		v, _ := d.(*value.Dict).Get(key)
		return v
	}
	env, cases := Env{Scope: dictScope{field(parsed, "vars").(*value.Dict)}}, field(parsed, "cases").([]any)
	if len(cases) == 0 {
		t.Fatal("no cases")
	}
	// Types must agree as well (2.0 is not 2), and the order of keys need not.
	canonical := func(v any) string { return value.Repr(value.From(value.Plain(v))) }
	for _, c := range cases {
		source := field(c, "template").(string)
		got, err := ask(env, field(c, "where").(string), source)
		if field(c, "error") != nil {
			if err == nil || isCrash(err) {
				t.Errorf("%s: got %v, %v; want an error", source, got, err)
			}
		} else if want := field(c, "want"); err != nil || canonical(got) != canonical(want) {
			t.Errorf("%s: got %s, %v; want %s", source, value.Repr(got), err, value.Repr(want))
		}
	}
}

// isCrash tells a fault in the evaluator, which it reports as an error too, from a refusal.
func isCrash(err error) bool { return errors.Is(err, errInternal) }
