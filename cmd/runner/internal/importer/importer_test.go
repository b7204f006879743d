package importer

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/runner/cmd/runner/internal/project"
	"example.com/runner/internal/diag"
	"example.com/runner/internal/template"
	"example.com/runner/internal/value"
	"example.com/runner/internal/vault"
	"example.com/runner/inventory"
	"example.com/runner/modules"
	"example.com/runner/runner"
)

// imported is an import that was written and loaded again.
type imported struct {
	*inventory.Inventory
	t                  *testing.T
	dir, text, summary string
	result             Result
}

func importFile(t *testing.T, source string, keys *vault.Keyring) imported {
	t.Helper()
	result, err := Import(source, "", inventory.Loader{Vault: keys})
	if err != nil {
		t.Fatal(err)
	}
	return reload(t, result, keys)
}

func reload(t *testing.T, result Result, keys *vault.Keyring) imported {
	t.Helper()
	dir := t.TempDir()
	if err := result.Write(dir); err != nil {
		t.Fatal(err)
	}
	inv, err := inventory.Loader{Vault: keys}.Load(filepath.Join(dir, project.Inventory))
	if err != nil || len(inv.Warnings()) > 0 {
		t.Fatalf("%v, loading:\n%s", err, result.files[project.Inventory])
	}
	return imported{inv, t, dir, result.files[project.Inventory], result.Summary(dir), result}
}

// write makes a folder of names and contents, and returns the first file.
func write(t *testing.T, files ...string) string {
	dir := t.TempDir()
	for pair := range slices.Chunk(files, 2) {
		path := filepath.Join(dir, pair[0])
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(pair[1]), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(dir, files[0])
}

// wantVars takes lines of "HOST VARIABLE VALUE".
func (i imported) wantVars(lines string) {
	i.t.Helper()
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		want := strings.SplitN(strings.TrimSpace(line), " ", 3)
		written, _ := i.Vars(want[0]).Get(want[1])
		v, err := template.Env{Scope: hostVariables{&variables{i.Inventory, nil, map[string]bool{}}, want[0]}}.Eval(written)
		if got := value.Text(v); err != nil || got != want[2] {
			i.t.Errorf("%s has %s = %s (%v), want %s", want[0], want[1], got, err, want[2])
		}
	}
}

func (i imported) wantOmitted(want ...string) {
	i.t.Helper()
	var got []string
	for _, o := range i.result.cluster.omitted {
		got = append(got, o.name)
	}
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		i.t.Errorf("want %q left out:\n%s", want, i.summary)
	}
	if strings.Contains(i.summary, "SECRET") {
		i.t.Errorf("a secret is shown:\n%s", i.summary)
	}
}

func (i imported) wantOnlyKnownVariables() {
	i.t.Helper()
	known := runner.Inspect(runner.Options{Modules: modules.All()}).Variables()
	for _, setting := range i.AllSettings() {
		if !strings.HasPrefix(setting.Name, "ansible_") && !strings.Contains(known, "\n| `"+setting.Name+"` |") {
			i.t.Errorf("no playbook reads %s", setting.Name)
		}
	}
}

func TestRefusals(t *testing.T) {
	const whole = "{address: a, role: [etcd, controlplane]}"
	for content, want := range map[string]string{
		"all: {hosts: {a: }}":                               "has neither hosts in a group server",
		"kubernetes_version: v1":                            "no node has the role controlplane",
		"nodes: [{address: a, role: [controlplane]}]":       "no node has the role etcd",
		"nodes: [{address: a, role: worker}]":               "in.yml:1:9: a node needs an address and a list of roles",
		"nodes: [{address: a, role: [control-plane]}]":      `did you mean "controlplane"?`,
		"nodes: [{address: a, role: [etcd], port: ssh}]":    `"ssh" is not a port`,
		"nodes: [{address: '2001:db8::1', role: [worker]}]": "set hostname_override",
		"nodes: [" + whole + ", " + whole + "]":             "two nodes have the name a",
		"nodes: [" + whole:                                  "invalid YAML",
	} {
		_, err := Import(write(t, "in.yml", content), "", inventory.Loader{})
		if err == nil || !strings.Contains(err.Error()+diag.HintOf(err), want) {
			t.Errorf("%s: got %v, want %s", content, err, want)
		}
	}
}

func TestAnErrorQuotesNoSecret(t *testing.T) {
	for _, vars := range []string{"{token: *SECRET}", "{ansible_password: !SECRET x}", "token=SECRET"} {
		_, err := Import(write(t, "in.yml", "server:\n  hosts: {a: }\n  vars: "+vars), "", inventory.Loader{})
		if said := fmt.Sprint(err, diag.HintOf(err)); !strings.Contains(said, "in.yml:3:") || strings.Contains(said, "SECRET") {
			t.Errorf("%s: got %s", vars, said)
		}
	}
}

func TestNoFileIsOverwrittenAndNoneIsLeftThen(t *testing.T) {
	result, err := Import("testdata/cluster.yml", "", inventory.Loader{})
	dir := filepath.Dir(write(t, project.Inventory, "mine"))
	if err != nil || result.Write(dir) == nil {
		t.Fatalf("want a refusal to write, got %v", err)
	}
	content, _ := os.ReadFile(filepath.Join(dir, project.Inventory))
	if entries, _ := os.ReadDir(dir); string(content) != "mine" || len(entries) != 1 {
		t.Errorf("the folder has %v, and the inventory %q", entries, content)
	}
}

func TestEachHostReadsBackItsOwnVariables(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "0600", "yes", "null", "~", "1e3", "1:30", " ", "#", ": ", "'", `"`, `\`, "{{ x }}", "{#", "- ", "é", "*", "\t", "\n", "\r", "\x1b"}
	for range 100 {
		text := func() string {
			return pieces[random.IntN(len(pieces))] + []string{"", pieces[random.IntN(len(pieces))]}[random.IntN(2)]
		}
		choices := []any{text(), text(), value.NewDict(text(), []any{text(), 7, true})}
		c, want := newCluster("source"), map[string]*value.Dict{}
		c.omit(diag.Pos{File: text()}, text(), text())
		for n := range 1 + random.IntN(4) {
			h := &host{fmt.Sprint("h", n), n%2 == 0, &value.Dict{}}
			for _, name := range []string{"one", "two", "node_name"} {
				if pick := random.IntN(6); pick < 5 {
					h.vars.Set(name, choices[max(pick-2, 0)])
				}
			}
			c.hosts, want[h.name] = append(c.hosts, h), h.vars.Clone()
		}
		rendered, err := c.render(nil)
		if err != nil {
			t.Fatal(err)
		}
		i := reload(t, Result{c, map[string]string{project.Inventory: rendered}}, nil)
		for name, vars := range want {
			got := &value.Dict{}
			for _, setting := range i.Settings(name) {
				got.Set(setting.Name, setting.Value)
			}
			if !value.Equal(got, vars) {
				t.Fatalf("%s has %s, want %s:\n%s", name, value.Repr(got), value.Repr(vars), rendered)
			}
		}
	}
}
