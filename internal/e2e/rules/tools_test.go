package rules

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"gopkg.in/yaml.v3"

	"example.com/runner/internal/testing/lab"
)

func examples(t *testing.T) []string {
	inventories, _ := filepath.Glob(filepath.Join(lab.Root(), "inventory", "examples", "*.yaml"))
	if len(inventories) == 0 {
		t.Fatal("found no examples")
	}
	return inventories
}

func TestWhatWeShipLintsClean(t *testing.T) {
	fresh := t.TempDir()
	output(t, lab.Runner(t), "init", fresh, "--environments", "staging,production")
	runs := [][]string{{"lint", fresh}}
	for _, inventory := range examples(t) {
		runs = append(runs, []string{"lint", filepath.Join(lab.Root(), "playbooks"), "-i", inventory})
	}
	for _, args := range runs {
		if out, err := exec.Command(lab.Runner(t), args...).CombinedOutput(); err != nil || !strings.Contains(string(out), "roles, ") {
			t.Errorf("%q: %v\n%s", args, err, out)
		}
	}
}

// validator checks the schema against its draft too. It reads YAML as an editor does, not as runner does.
func validator(t *testing.T, project, kind string) func(text []byte) error {
	schema, err := jsonschema.NewCompiler().Compile(filepath.Join(project, ".schema", kind+".json"))
	if err != nil {
		t.Fatal(err)
	}
	return func(text []byte) error {
		var document any
		if err := yaml.Unmarshal(text, &document); err != nil {
			t.Fatal(err)
		}
		return schema.Validate(document)
	}
}

func TestSchemas(t *testing.T) {
	project := t.TempDir()
	output(t, lab.Runner(t), "init", project)
	validate := map[string]func([]byte) error{}
	for _, kind := range []string{"playbook", "tasks", "inventory"} {
		validate[kind] = validator(t, project, kind)
	}
	checked := map[string]int{}
	accept := func(kind, path string) {
		text, err := os.ReadFile(path)
		if checked[kind]++; err == nil {
			err = validate[kind](text)
		}
		if err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
	err := filepath.WalkDir(project, func(path string, _ fs.DirEntry, err error) error {
		switch folder := filepath.Dir(path); {
		case filepath.Ext(path) != ".yaml":
		case filepath.Base(path) == "inventory.yaml":
			accept("inventory", path)
		case folder == project:
			accept("playbook", path)
		case filepath.Base(folder) == "tasks" || filepath.Base(folder) == "handlers":
			accept("tasks", path)
		}
		return err
	})
	if err != nil || len(checked) != 3 {
		t.Fatalf("checked %v: %v", checked, err)
	}
	for _, path := range examples(t) {
		accept("inventory", path)
	}
	for _, c := range []struct{ kind, right, wrong string }{
		{"playbook", "- {hosts: all, become: yes}", "- {hosts: all, become: perhaps}"},
		{"playbook", "- {hosts: all, gather_facts: '{{ x }}'}", "- {hosts: all, gather_fact: true}"},
		{"playbook", "- {import_playbook: a.yaml}", "- {import_playbook: a.yaml, hosts: all}"},
		{"playbook", "- {hosts: all, roles: [a, {role: b, port_name: c}]}", "- {hosts: all, tasks: [{cpoy: {}}]}"},
		{"tasks", "- ansible.builtin.copy: {dest: a, mode: 0644}", "- ansible.builtin.copy: {dest: a, mdoe: 0644}"},
		{"tasks", "- file: {path: a, state: '{{ s }}'}", "- file: {path: a, state: folder}"},
		{"tasks", "- {command: ls, with_items: [1]}", "- {command: ls, with_itmes: [1]}"},
		{"tasks", "- {block: [{ping: }], rescue: []}", "- {block: [{ping: , registr: x}]}"},
		{"inventory", "all: {vars: {version: '1.30', mine: 1}}", "all: {vars: {version: 1.30}}"},
		{"inventory", "all: {hosts: {a: {distribution: k3s}}}", "all: {hosts: {a: {distribution: k8s}}}"},
		{"inventory", "all: {children: {a: {hosts: }}}", "all: {children: {a: {host: }}}"},
	} {
		if err := validate[c.kind]([]byte(c.right)); err != nil {
			t.Errorf("%s: %v", c.right, err)
		}
		if validate[c.kind]([]byte(c.wrong)) == nil {
			t.Errorf("%s is accepted", c.wrong)
		}
	}
}
