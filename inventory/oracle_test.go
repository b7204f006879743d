package inventory

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"github.com/rogpeppe/go-internal/txtar"

	"example.com/runner/internal/value"
)

var record = flag.String("record", "", "rewrite the cases' expected sections with the Ansible programs in this folder")

// view is what an inventory means: hosts and their order by pattern, variables by host.
type view struct {
	Patterns map[string][]string       `json:"patterns"`
	Magic    map[string]map[string]any `json:"magic"`
	Vars     map[string]map[string]any `json:"vars"`
}

var magicNames = []string{"group_names", "inventory_dir", "inventory_file", "inventory_hostname", "inventory_hostname_short"}

// A case is a project with a list of sources, a list of patterns, and what Ansible made of them.
func TestAgreesWithAnsible(t *testing.T) {
	paths, _ := filepath.Glob("testdata/oracle/*.txtar")
	if len(paths) == 0 {
		t.Fatal("no cases")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			path := must(filepath.Abs(path))
			archive := must(txtar.ParseFile(path))
			dir := project(t, string(txtar.Format(archive)))
			sources, patterns := lines("sources"), lines("patterns")
			expected := &archive.Files[len(archive.Files)-1]
			if *record != "" {
				expected.Data = []byte(askAnsible(t, sources, patterns).text(dir))
				if err := os.WriteFile(path, txtar.Format(archive), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			inv := load(t, sources...)
			if err := inv.AddVarsFolder("."); err != nil {
				t.Fatal(err)
			}
			if diff := udiff.Unified("ansible", "runner", string(expected.Data), viewOf(t, inv, patterns).text(dir)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func lines(path string) []string { return value.Lines(string(must(os.ReadFile(path)))) }

func viewOf(t *testing.T, inv *Inventory, patterns []string) view {
	v := view{map[string][]string{}, map[string]map[string]any{}, map[string]map[string]any{}}
	for _, pattern := range patterns {
		v.Patterns[pattern] = match(t, inv, pattern)
	}
	for _, host := range inv.Hosts("all") {
		vars := value.Plain(inv.Vars(host)).(map[string]any)
		v.Vars[host], v.Magic[host] = vars, map[string]any{}
		for _, name := range magicNames {
			v.Magic[host][name] = vars[name]
			delete(vars, name)
		}
	}
	return v
}

func (v view) text(dir string) string {
	var out []string
	for pattern, hosts := range v.Patterns {
		out = append(out, strings.TrimSpace("match "+pattern+" = "+strings.Join(hosts, " ")))
	}
	for host, magic := range v.Magic {
		out = append(out, "magic "+host+" "+value.Repr(value.From(magic)), "vars "+host+" "+value.Repr(value.From(v.Vars[host])))
	}
	slices.Sort(out)
	return strings.ReplaceAll(strings.Join(out, "\n"), dir, "$DIR") + "\n"
}

const probe = `
- hosts: localhost
  connection: local
  gather_facts: false
  tasks:
    - copy:
        dest: view.json
        content: >-
          {% set v = {'magic': {}} %}
          {% for h in groups.all %}{{ v.magic.update({h: dict(probe_names | zip(probe_names | map('extract', hostvars[h])))}) or '' }}{% endfor %}
          {{ v | to_json }}
`

// The inventory_hostnames lookup has an order of its own, so each pattern gets a play.
const patternProbe = `
- hosts: %q
  gather_facts: false
  tasks:
    - {run_once: true, debug: {msg: "<%d {{ ansible_play_hosts_all | join(' ') }}>"}}
`

func askAnsible(t *testing.T, sources, patterns []string) view {
	run := func(program string, args ...string) []byte {
		for _, source := range sources {
			args = append(args, "-i", source)
		}
		out, err := exec.Command(filepath.Join(*record, program), args...).Output()
		if err != nil {
			t.Fatalf("%s: %v\n%s", program, err, out)
		}
		return out
	}
	playbook := probe
	for i, pattern := range patterns {
		playbook += fmt.Sprintf(patternProbe, pattern, i)
	}
	if err := os.WriteFile("probe.yaml", []byte(playbook), 0o644); err != nil {
		t.Fatal(err)
	}
	out := string(run("ansible-playbook", "probe.yaml", "-e", string(must(json.Marshal(map[string]any{"probe_names": magicNames})))))
	v := view{Patterns: map[string][]string{}, Vars: map[string]map[string]any{}}
	for i, pattern := range patterns {
		_, rest, _ := strings.Cut(out, fmt.Sprintf(`"<%d `, i))
		hosts, _, _ := strings.Cut(rest, ">")
		v.Patterns[pattern] = strings.Fields(hosts)
	}
	if err := json.Unmarshal(must(os.ReadFile("view.json")), &v); err != nil {
		t.Fatal(err)
	}
	listed := value.Plain(must(value.ParseJSON(run("ansible-inventory", "--list", "--playbook-dir", "."))))
	for host, vars := range listed.(map[string]any)["_meta"].(map[string]any)["hostvars"].(map[string]any) {
		v.Vars[host] = vars.(map[string]any)
	}
	return v
}
