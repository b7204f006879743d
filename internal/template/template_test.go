package template

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"example.com/runner/internal/value"
)

// wantAnswers checks probes, written as in testdata/recorded, for what Ansible cannot be asked.
func wantAnswers(t *testing.T, env Env, answers map[string]string) {
	t.Helper()
	for probe, want := range answers {
		if got, err := answerOf(env, probe); got != want || isCrash(err) {
			t.Errorf("%s\n got %s (%v)\nwant %s", probe, got, err, want)
		}
	}
}

func TestGoStyleOperators(t *testing.T) {
	wantAnswers(t, recordedEnv(t), map[string]string{
		"n > 1 && s is string":    "true",
		"e || 'x'":                `"x"`,
		"!t || !e && !nul":        "true",
		"false && missing":        "false",
		"when !(n != 5) && t":     "true",
		"e | length || l | first": "3",
	})
}

func TestAddresses(t *testing.T) {
	wantAnswers(t, Env{}, map[string]string{
		"['fd00::1', '10.0.0.1', 'a.example', 'fd00::/64', '[::1]', '', 1] | ansible.utils.ipwrap": `["[fd00::1]","10.0.0.1","a.example","[fd00::]/64","[::1]","",1]`,
		"'::1' | ipwrap": `"[::1]"`,
		"['10.0.0.1', '10.0.0.0/8', '::1', 'a'] | select('ansible.utils.ipv4')": `["10.0.0.1","10.0.0.0/8"]`,
		"['10.0.0.1', '::1', 'a'] | select('ipv6')":                             `["::1"]`,
	})
}

func TestControllerPaths(t *testing.T) {
	t.Setenv("HOME", "/home/ops")
	t.Setenv("SITE", "north")
	wantAnswers(t, Env{}, map[string]string{
		"['~/a', 'a/~'] | map('expanduser')":                         `["/home/ops/a","a/~"]`,
		"'$SITE/${SITE}/$NO_SUCH_NAME' | expandvars":                 `"north/north/$NO_SUCH_NAME"`,
		"'testdata/*.yaml' | fileglob":                               `["testdata/vars.yaml"]`,
		"'testdata/../no/such' | realpath | relpath('.' | realpath)": `"no/such"`,
	})
}

// watchedScope records what is asked of it.
type watchedScope struct {
	dictScope
	asked *[]string
}

func (s watchedScope) Lookup(name string) (any, bool) {
	*s.asked = append(*s.asked, name)
	return s.dictScope.Lookup(name)
}

func (s watchedScope) Names() []string {
	*s.asked = append(*s.asked, "*")
	return s.dictScope.Names()
}

func varsOf(env Env) *value.Dict { return env.Scope.(dictScope).vars }

func withHosts(t *testing.T) (Env, *[]string) {
	asked, hosts := new([]string), &value.Dict{}
	hostvars := watchedScope{dictScope{hosts}, asked}
	for _, name := range []string{"a", "b"} {
		vars := varsOf(envOf(t, `{ip: "{{ name }}.lan", bad: "{{ 1 / 0 }}", loop: "{{ hostvars[name].loop }}"}`))
		vars.Update(value.NewDict("name", name, "hostvars", hostvars))
		hosts.Set(name, watchedScope{dictScope{vars}, asked})
	}
	return Env{Scope: dictScope{value.NewDict("name", "me", "hostvars", hostvars, "held", value.NewDict("all", hostvars))}}, asked
}

func TestNestedScopesStayLazy(t *testing.T) {
	for _, c := range []struct{ where, source, want, asked string }{
		{"value", "{{ hostvars['b'].ip }}", "b.lan", "b ip name"},
		{"value", "{{ held.all.a.ip }}", "a.lan", "a ip name"},
		{"value", "{{ hostvars.a.nope | default(name) }}", "me", "a nope"},
		{"value", "{{ hostvars.a.get('name') }}", "a", "a name"},
		{"value", "{{ 'c' in hostvars or 'bad' in hostvars.a }}", "True", "c a bad"},
		{"value", "{{ ['a'] | map('extract', hostvars) | map(attribute='name') }}", "['a']", "a name"},
		{"value", "{{ hostvars | list }}", "['a', 'b']", "*"},
		{"value", "{{ hostvars | dict2items | map(attribute='value.name') }}", "['a', 'b']", "* a name b name"},
		{"expr", "hostvars['b'].ip + name", "b.lanme", "b ip name"},
	} {
		env, asked := withHosts(t)
		got, err := ask(env, c.where, c.source)
		if err != nil || value.Text(got) != c.want || strings.Join(*asked, " ") != c.asked {
			t.Errorf("%s: got %v, %v after asking for %q; want %s after %q", c.source, got, err, *asked, c.want, c.asked)
		}
	}
}

func TestScopesComeOutAsDicts(t *testing.T) {
	inner := envOf(t, `{a: 1, b: "{{ a + 1 }}"}`).Scope
	got, err := Env{}.Eval([]any{inner})
	if err != nil || asJSON(got) != `[{"a":1,"b":2}]` {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestEvalOfArguments(t *testing.T) {
	args := varsOf(envOf(t, `{"k{{ n }}": "{{ l }}", mode: "{{ missing | default(omit) }}", list: [a, "{{ omit }}", {b: "{{ n }}"}]}`))
	got, err := recordedEnv(t).Eval(args)
	if err != nil || asJSON(got) != `{"k5":[3,1,2],"list":["a",{"b":5}]}` {
		t.Errorf("got %s, %v", asJSON(got), err)
	}
	wantAnswers(t, envOf(t, `{n: 5, d: {"k{{ n }}": 1}}`), map[string]string{"d.k5": "1"})
}

func TestPlainTextIsNeverEvaluated(t *testing.T) {
	const hostile = "{{ lookup('alarm') }}"
	env := envOf(t, `{via: "{{ stdout }}", nested: ["{{ via }}!"]}`)
	varsOf(env).Set("stdout", hostile)
	env.Lookups = map[string]Lookup{
		"alarm": func(Env, []any, *value.Dict) ([]any, error) {
			t.Error("a host's text was evaluated")
			return nil, nil
		},
		"list": standInLookups["list"], "vars": standInLookups["vars"],
	}
	for _, source := range []string{
		"via", "nested", "stdout | to_json | from_json", "stdout | to_yaml | from_yaml", "stdout | b64encode | b64decode",
		"lookup('list', stdout)", "lookup('list', '{{ stdout }}')", "lookup('vars', 'via')", "{stdout: 1}", "'%s' % stdout",
	} {
		if got, err := env.Expression(source, here); err != nil || !strings.Contains(value.Text(got), hostile) {
			t.Errorf("%s: got %v, %v", source, got, err)
		}
	}
	if got, err := ask(env, "expr", "via"); err != nil || got != hostile {
		t.Errorf("!expr: got %v, %v", got, err)
	}
	if got, err := env.Eval(hostile); err != nil || got != hostile {
		t.Errorf("Eval: got %v, %v", got, err)
	}
	varsOf(env).Set("stdout", "lookup('alarm') == 1")
	if _, err := ask(env, "when", "{{ stdout }}"); err == nil {
		t.Error("text passed for a condition")
	}
}

// Every recorded probe runs here, and some of them append, pop and update.
func TestManyHostsShareVariablesWithoutChangingThem(t *testing.T) {
	env, rows := recordedEnv(t), slices.Concat(readRows(t, "testdata/recorded/syntax.tsv"), readRows(t, "testdata/recorded/methods.tsv"))
	before := asJSON(varsOf(env))
	answers := make([][]string, 8)
	var hosts sync.WaitGroup
	for host := range answers {
		hosts.Go(func() {
			for _, r := range rows {
				answer, _ := answerOf(env, r.probe)
				answers[host] = append(answers[host], answer)
			}
		})
	}
	hosts.Wait()
	for _, got := range answers {
		if !slices.Equal(got, answers[0]) {
			t.Error("two hosts got different answers")
		}
	}
	if after := asJSON(varsOf(env)); after != before {
		t.Errorf("the variables changed to %s", after)
	}
}

func TestLiteralsCostNothing(t *testing.T) {
	var literal any = varsOf(envOf(t, `{a: [1, {b: c}], d: null}`))
	if allocations := testing.AllocsPerRun(10, func() { _, _ = Env{}.Eval(literal) }); allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestSourceIsCompiledOnce(t *testing.T) {
	first, second := unit{source: "{{ a + 1 }}"}.compile(), unit{source: "{{ a + 1 }}"}.compile()
	if first != second {
		t.Error("compiled twice")
	}
}

func TestLookupOptionsAndFailures(t *testing.T) {
	var warnings []string
	env := Env{Warn: func(message string) { warnings = append(warnings, message) }, Lookups: map[string]Lookup{
		"options": func(_ Env, _ []any, options *value.Dict) ([]any, error) { return []any{options}, nil },
		"file":    func(Env, []any, *value.Dict) ([]any, error) { return nil, errors.New("no such file") },
	}}
	wantAnswers(t, env, map[string]string{
		"lookup('options', a=[1], b=omit, wantlist=false, errors='strict')": `{"a":[1]}`,
		"lookup('file') | default(1)":                                       "error",
		"lookup('file', errors='ignore')":                                   "null",
		"query('file', errors='ignore')":                                    "[]",
		"lookup('file', errors='warn')":                                     "null",
		"lookup('options', errors='never')":                                 "error",
	})
	if want := []string{"play.yaml:3:7: the lookup file failed: no such file"}; !slices.Equal(warnings, want) {
		t.Errorf("warned %q", warnings)
	}
}

func TestFileOptions(t *testing.T) {
	got, err := recordedEnv(t).RenderFile("f.j2", "  <% if t %>\r\n{{ a }}<< n >><# c #>\r\n  <% endif %>\r\n", FileOptions{
		KeepBlockNewlines: true, StripBlockIndent: true,
		VariableStart: "<<", VariableEnd: ">>", BlockStart: "<%", BlockEnd: "%>", CommentStart: "<#", CommentEnd: "#>",
	})
	if want := "\n{{ a }}5\n"; got != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestNativeExpressions(t *testing.T) {
	env := recordedEnv(t)
	for source, want := range map[string]string{
		`n > 1 ? upper(s) : "no"`:                   `"HELLO WORLD"`,
		`hs | filter(.up) | map(.name)`:             `["a","c"]`,
		`let twice = n * 2; twice + len(l) + l[-1]`: "15",
		`{b: own.b, a: 1..2}`:                       `{"a":[1,2],"b":1}`,
		`d.nope ?? nul?.a.b ?? "fallback"`:          `"fallback"`,
		`s matches "^H" && "a" in sl && 7 % 2 == 1`: "true",
		`all(hs, .cpu > 1) && sum(l) == 6`:          "true",
		`l[1:]`:                                     "[1,2]",
		`t ? 1 : omit`:                              "1",
	} {
		if got, err := ask(env, "expr", source); err != nil || asJSON(got) != want {
			t.Errorf("%s: got %s, %v; want %s", source, asJSON(got), err, want)
		}
	}
	if got, err := env.Condition(&value.Template{Source: "n == 5", Native: true}, here); !got || err != nil {
		t.Errorf("as a condition: got %v, %v", got, err)
	}
	for source, want := range map[string]string{
		"not n": "an operand is int, not bool", "s ? 1 : 2": "an operand is string, not bool", "n % (n - 5)": "integer divide by zero",
	} {
		if _, err := ask(env, "expr", source); err == nil || !strings.HasSuffix(err.Error(), "!expr: "+want) {
			t.Errorf("%s: got %v, want %s", source, err, want)
		}
	}
}
