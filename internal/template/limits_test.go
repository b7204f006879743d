package template

import (
	"strings"
	"testing"
	"time"
)

func TestLimitsOnSizeAndDepth(t *testing.T) {
	const doubled = "{% set ns = namespace(v=['x' * 999]) %}{% for i in range(80) %}{% set ns.v = [ns.v, ns.v] %}{% endfor %}"
	const ouroboros = "{% set a = [] %}{% set _ = a.append(a) %}"
	for _, c := range []struct{ where, source, want string }{
		{"value", "{{ " + strings.Repeat("(", 999) + " }}", "left open"},
		{"when", strings.Repeat("[", 999), "levels deep"},
		{"when", strings.Repeat("not ", 999) + "t", "levels deep"},
		{"when", strings.Repeat("-", 999) + "1", "levels deep"},
		{"when", strings.Repeat("1+", maxTagTokens), "in one tag"},
		{"value", strings.Repeat("{% if t %}", 999), "levels deep"},
		{"value", "{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "levels deep"},
		{"value", "{% macro m(a=m()) %}{% endmacro %}{{ m() }}", "levels deep"},
		{"value", "{% for x in l recursive %}{{ loop(l) }}{% endfor %}", "levels deep"},
		{"value", ouroboros + "{{ a }}", "levels deep"},
		{"value", ouroboros + "{{ a == a }}", "levels deep"},
		{"value", ouroboros + "{{ a | flatten }}", "levels deep"},
		{"value", "{% set _ = d.update(d=d) %}{{ d | combine(d, recursive=true) }}", "levels deep"},
		{"value", doubled + "{{ ns.v }}", "when written out"},
		{"value", doubled + "{{ ns.v | string }}", "when written out"},
		{"value", "{{ range(10 ** 12) }}", "items"},
		{"value", "{{ l * 10 ** 18 }}", "items"},
		{"value", "{{ range(9999) | zip(*[range(9999)] * 999) }}", "levels deep"},
		{"value", "{{ s * 10 ** 18 }}", "MiB"},
		{"value", "{{ '%999999999999999999999s' % 1 }}", "MiB"},
		{"value", "{{ (s * 99999) | replace('', s * 99999) }}", "MiB"},
		{"value", "{% set x = s * 999999 %}{% for i in range(99) %}{{ x }}{% endfor %}", "MiB"},
		{"value", "{% set x = s * 999999 %}{% for i in range(999) %}{% set y = x | string %}{% endfor %}", "built more than 768 MiB"},
		{"value", "{{ 9 ** 9999999999 }}", "64 bits"},
		{"value", "{{ 9223372036854775807 + 1 }}", "64 bits"},
		{"value", "{{ '99999999999999999999' | int }}", "64 bits"},
		{"expr", "reduce(1..99, #acc + #acc, s)", "memory budget"},
		{"expr", "reduce(1..99, [#acc, #acc], repeat(s, 99))", "when written out"},
	} {
		if _, err := ask(recordedEnv(t), c.where, c.source); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.120s: got %v, want %q", c.source, err, c.want)
		}
	}
}

func TestLimitOnTime(t *testing.T) {
	const big = "{% set a = range(9999) | list %}{% set many = [a] * 999999 %}"
	for source, where := range map[string]string{
		"{% set r = range(99999) %}{% for a in r %}{% for b in r %}{% endfor %}{% endfor %}":         "value",
		"{% macro m(n) %}{% if n %}{{ m(n - 1) }}{{ m(n - 1) }}{% endif %}{% endmacro %}{{ m(99) }}": "value",
		big + "{{ a[::-1] in many }}":                   "value",
		big + "{{ many.count(a) }}":                     "value",
		big + "{{ many | difference([]) }}":             "value",
		big + "{{ many | unique }}":                     "value",
		big + "{{ ('{0!s:.0}' * 999999).format(a) }}":   "value",
		"let r = 1..9999; all(r, all(r, all(r, true)))": "expr",
	} {
		env := Env{run: &run{deadline: time.Now().Add(100 * time.Millisecond)}}
		if _, err := ask(env, where, source); err == nil || !strings.Contains(err.Error(), "took more than") {
			t.Errorf("%s: got %v", source, err)
		}
	}
}
