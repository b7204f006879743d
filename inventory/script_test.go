package inventory

import (
	"os"
	"strings"
	"testing"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
)

func TestScriptMistakes(t *testing.T) {
	for body, want := range map[string]string{
		`echo no credentials >&2; exit 3`:                         "i.sh: --list failed: exit status 3\nno credentials",
		`echo password=hunter2`:                                   "i.sh: --list did not print a JSON object",
		`echo '["a"]'`:                                            "did not print a JSON object",
		`echo '{"g": {"host": ["a"]}}'`:                           `"g" in its output: unknown argument "host"`,
		`echo '{"g": ["-oProxyCommand=x"]}'`:                      `starts with "-"`,
		`echo '{"g": {"children": ["g"]}}'`:                       "would contain itself",
		`echo '{"g": ["a"], "_meta": {"hostvars": {"a": [1]}}}'`:  `the variables of "a"`,
		`[ "$1" = --list ] && echo '{"g": ["a"]}'`:                "--host a failed",
		`echo '{"g": ["a"], "_meta": {"hostvars": "hunter2"}}'`:   "_meta.hostvars",
		`echo '{"g": {"vars": {"ansible_group_priority": "x"}}}'`: "not a whole number",
	} {
		project(t, "-- i.sh --\n#!/bin/sh\n"+body+"\n")
		if _, err := Load("i.sh"); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", body, err, want)
		}
	}
	project(t, "-- i.sh --\n#!/bin/sh\r\necho {}\r\n")
	if _, err := Load("i.sh"); !strings.Contains(diag.HintOf(err), "Windows line end") {
		t.Errorf("a script with CRLF: %v", err)
	}
}

func TestScriptTextIsATemplateUnlessMarkedUnsafe(t *testing.T) {
	project(t, `-- i.sh --
#!/bin/sh
echo slow API >&2
echo '{"g": ["a"], "none": {}, "_meta": {"hostvars": {"a": {"live": ["{{ 1 }}"], "tag": {"__ansible_unsafe": "{{ 2 }}"}}}}}'
`)
	inv := load(t, "i.sh")
	live, _ := inv.Vars("a").Get("live")
	if tag, _ := inv.Vars("a").Get("tag"); value.Literal(live) || tag != "{{ 2 }}" {
		t.Errorf("live is %#v and tag is %#v", live, tag)
	}
	wantNames(t, inv.Hosts("all"), "a")
	wantNames(t, strings.Fields(strings.Join(inv.Warnings(), " | ")), "i.sh: slow API")
}

func TestAnExecutableModeAloneMakesNoScript(t *testing.T) {
	project(t, "-- hosts --\n[g]\na\n")
	if err := os.Chmod("hosts", 0o777); err != nil {
		t.Fatal(err)
	}
	wantNames(t, load(t, "hosts").Hosts("g"), "a")
}
