package template

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"example.com/runner/internal/diag"
)

func TestErrorsSayWhereWhyAndWhatToDo(t *testing.T) {
	env := envOf(t, "version: 1\nnode: {labels: {zone: a}}\nuses: '{{ versiom }}'\nping: '{{ pong.a }}'\npong: {a: '{{ ping }}'}\nagain: \"{{ lookup('vars', 'again') }}\"")
	hosts, _ := withHosts(t)
	varsOf(env).Update(varsOf(hosts))
	for _, c := range []struct {
		where, source, message, hint string
		undefined                    bool
	}{
		{"value", "{{ versiom }}", "play.yaml:3:7: 'versiom' is undefined", `"version"`, true},
		{"value", "a{{ uses | upper }}", "vars.yaml:3:7: 'versiom' is undefined", `"version"`, true},
		{"value", "{{ lookup('vars', 'versiom') }}", "play.yaml:3:7: 'versiom' is undefined", `"version"`, true},
		{"expr", "false && versiom", "play.yaml:3:7: 'versiom' is undefined", `"version"`, true},
		{"file", "a\né {{ 1 + versiom }}", "file.j2:2:10: 'versiom' is undefined", `"version"`, true},
		{"file", "#jinja2: trim_blocks: False\n{% for item in [1] %}{{ itme }}{% endfor %}", "file.j2:2:25: 'itme' is undefined", `"item"`, true},
		{"file", "{{ node.labels.zoen }}", "file.j2:1:16: the dict node.labels has no attribute 'zoen'", `"zone"`, true},
		{"file", "{{ 'a'.splt() }}", "file.j2:1:8: object of type 'str' has no attribute 'splt'", `"split"`, true},
		{"value", "{{ hostvars.a.naem }}", "play.yaml:3:7: the dict hostvars.a has no attribute 'naem'", `"name"`, true},
		{"value", "{{ versiom | mandatory }}", "play.yaml:3:7: mandatory: 'versiom' is undefined", `"version"`, false},
		{"file", "\n{{ 1 | defautt(2) }}", "file.j2:2:8: unknown filter 'defautt'", `"default"`, false},
		{"value", "{{ 1 is defnied }}", "play.yaml:3:7: unknown test 'defnied'", `"defined"`, false},
		{"value", "{{ 1 | changed }}", "play.yaml:3:7: unknown filter 'changed'", `is changed`, false},
		{"value", "{{ lookup('var') }}", "play.yaml:3:7: lookup: unknown lookup 'var'", `"vars"`, false},
		{"value", "{{ 'a' | indent(widht=1) }}", "play.yaml:3:7: indent: unknown argument 'widht'", `"width"`, false},
		{"file", "{{ '1' + version }}", "file.j2:1:8: unsupported operand types for +: 'str' and 'int'", "| int", false},
		{"file", "{% if 1 %}\n{% for a in b %}\n{% endif %}", "file.j2:3:4: template syntax: 'endif' is out of place", "endfor", false},
		{"file", "\n{% if 1 %}", "file.j2:2:4: template syntax: this if has no endif", "", false},
		{"value", "{{ a + {{ b }} }}", "play.yaml:3:7: template syntax: expected an expression, found '{'", "braces do not nest", false},
		{"value", "{{ .Status }}", "play.yaml:3:7: template syntax: expected an expression, found '.'", "!unsafe", false},
		{"value", "{{ namespace }}", "play.yaml:3:7: 'namespace' is a function, not a value", "define a variable", false},
		{"value", "{{ [namespace()] }}", "play.yaml:3:7: a namespace is not a value; use one of its attributes", "", false},
		{"when", "version = 1", "play.yaml:3:7: template syntax: expected the end of the expression, found '='", "==", false},
		{"when", "version", `play.yaml:3:7: the condition "version" gave a value of type int, not true or false`, "| bool", false},
		{"expr", "version +", "play.yaml:3:7: !expr: unexpected token EOF", "", false},
		{"expr", "version + 'a'", "play.yaml:3:7: !expr: invalid operation: int + string", "", false},
		{"value", "{{ ping | default(1) }}", "vars.yaml:5:11: the variable ping refers to itself: ping -> pong.a -> ping", "", false},
		{"value", "{{ hostvars.a.loop }}", "vars.yaml:1:50: the variable hostvars.a.loop refers to itself: hostvars.a.loop -> hostvars.a.loop", "", false},
		{"value", "{{ again }}", "vars.yaml:6:8: templates, macros or variables use each other more than 200 levels deep", "", false},
	} {
		_, err := ask(env, c.where, c.source)
		if fmt.Sprint(err) != c.message || !strings.Contains(diag.HintOf(err), c.hint) || IsUndefined(err) != c.undefined {
			t.Errorf("%s\n got %v (hint %s, undefined %v)\nwant %s (hint %s)", c.source, err, diag.HintOf(err), IsUndefined(err), c.message, c.hint)
		}
	}
}

type faultyScope struct{ Scope }

func TestAFaultBecomesAnError(t *testing.T) {
	if _, err := ask(Env{Scope: faultyScope{}}, "value", "{{ a }}"); !isCrash(err) {
		t.Errorf("got %v", err)
	}
}

func TestCheckFindsWhatNeedsNoVariables(t *testing.T) {
	args := varsOf(envOf(t, `
fine: "{{ missing | map('upper') | select('match', 'a') }} {{ 1 / 0 }}"
list: ["{{ a | hwaddr }} {{ a | to_toml('b') }}"]
unreached: "{% if false %}{{ a is nosuch }}{% endif %}"
named: "{{ a | selectattr('b', 'nosuch') }}"
"{{ key": 1
native: !expr "1 +"
`))
	want := []string{
		"vars.yaml:3:8: unknown filter 'hwaddr'", "vars.yaml:3:8: unknown filter 'to_toml'",
		"vars.yaml:4:12: unknown test 'nosuch'", "vars.yaml:5:8: unknown test 'nosuch'",
		"vars.yaml:6:1: template syntax: this tag has no closing }}", "vars.yaml:7:9: !expr: unexpected token EOF",
	}
	if got := mapped(diag.Split(Check(args)), error.Error); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	for condition, ok := range map[any]bool{true: true, "missing > 1": true, "a >": false, "": false, "a | nosuch": false, 1: false} {
		if err := CheckCondition(condition, here); (err == nil) != ok {
			t.Errorf("the condition %v: %v", condition, err)
		}
	}
	var file Usage
	if file.AddFile("f.j2", "a\n {{ b | nosuch }}", FileOptions{}); fmt.Sprint(file.Problems) != "[f.j2:2:9: unknown filter 'nosuch']" {
		t.Errorf("got %v", file.Problems)
	}
}
