// Package rules checks promises about the project as a whole.
package rules

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.com/runner/internal/testing/lab"
)

var update = flag.Bool("update", false, "rewrite docs/modules.md and docs/variables.md")

func output(t *testing.T, program string, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), program, args...)
	command.Dir, command.Stderr = lab.Root(), os.Stderr
	out, err := command.Output()
	if err != nil {
		t.Fatal(err)
	}
	return string(out)
}

func TestImportsRunOneWay(t *testing.T) {
	// A package may import its own layer and those after it. Only tests import the harness.
	layers := []string{"internal/e2e", "internal/testing", "cmd", "modules", "modules/cluster", "modules/host", "modules/internal",
		"playbooks", "runner", "inventory", "internal"}
	layerOf := func(path string) int {
		inside, ours := strings.CutPrefix(path, "example.com/runner/")
		if !ours {
			return len(layers)
		}
		parts := strings.Split(inside+"/", "/")
		if layer := slices.Index(layers, parts[0]+"/"+parts[1]); layer >= 0 {
			return layer
		}
		return slices.Index(layers, parts[0])
	}
	for line := range strings.Lines(output(t, "go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "./...")) {
		paths := strings.Fields(line)
		own := layerOf(paths[0])
		if own < 0 {
			t.Errorf("%s is outside the layout", paths[0])
		}
		for _, dependency := range paths[1:] {
			kubernetes := strings.Contains(dependency, "k8s.io/") || strings.HasPrefix(dependency, "helm.sh/")
			if layerOf(dependency) < own || kubernetes && own >= slices.Index(layers, "modules/host") {
				t.Errorf("%s depends on %s", paths[0], dependency)
				break
			}
		}
	}
}

func TestModuleReferenceIsCurrentAndComplete(t *testing.T) {
	reference := output(t, lab.Runner(t), "doc", "--all")
	for _, line := range regexp.MustCompile(`(?m)^.*: $`).FindAllString(reference, -1) {
		t.Errorf("an argument has no doc tag: %s", line)
	}
	want := "# Modules\n\nGenerated from the modules' types by `make docs`. `runner doc MODULE` prints one module's section.\n" +
		"Besides what a section lists, a result has `changed` and `failed`, and may have `skipped` and `msg`.\n\n" + reference
	wantGenerated(t, "modules.md", want)
}

func TestVariableReferenceIsCurrentAndComplete(t *testing.T) {
	reference := output(t, lab.Runner(t), "doc", "--variables")
	for _, line := range regexp.MustCompile(`(?m)^.*\|  \|$`).FindAllString(reference, -1) {
		t.Errorf("a variable has no doc tag: %s", line)
	}
	wantGenerated(t, "variables.md", "# Variables\n\nGenerated from the type `cluster.Spec` by `make docs`. `runner doc --variables` prints the same.\n"+
		"Set these in the inventory, in `group_vars` or `host_vars`, or with `-e`. The cluster modules read them, and a\n"+
		"[module's argument](modules.md) overrides its variable for that task.\n\n"+reference)
}

func wantGenerated(t *testing.T, page, want string) {
	t.Helper()
	path := filepath.Join(lab.Root(), "docs", page)
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("docs/%s is out of date (%v); run make docs", page, err)
	}
}

func TestExampleInventoriesFitTheShippedPlaybooks(t *testing.T) {
	inventories, _ := filepath.Glob(filepath.Join(lab.Root(), "inventory", "examples", "*.yaml"))
	playbooks, _ := filepath.Glob(filepath.Join(lab.Root(), "playbooks", "*.yaml"))
	if len(inventories) == 0 || len(playbooks) == 0 {
		t.Fatal("found no examples or no playbooks")
	}
	for _, inventory := range inventories {
		if out := output(t, lab.Runner(t), append([]string{"play", "--syntax-check", "-i", inventory}, playbooks...)...); !strings.Contains(out, "no problems found") {
			t.Errorf("%s: %s", inventory, out)
		}
	}
}
