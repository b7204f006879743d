package rules

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"example.com/runner/internal/testing/lab"
)

var (
	fence    = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```")
	link     = regexp.MustCompile(`\]\(([^):\s]*?)(?:#([^)]+))?\)`)
	heading  = regexp.MustCompile(`(?m)^#+ (.*)$`)
	unlinked = regexp.MustCompile(`[^\w -]`)
	// invocation ends before a pipe, a redirection or a comment.
	invocation = regexp.MustCompile(`(?m)^(?:\$ )?(?:\S*/)?runner ([^|<>#\n\\]*)`)
)

// manual has the text of each page, by its path.
func manual(t *testing.T) map[string]string {
	paths, _ := filepath.Glob(filepath.Join(lab.Root(), "docs", "*.md")) // the pattern is valid
	pages := map[string]string{}
	for _, path := range append(paths, filepath.Join(lab.Root(), "README.md")) {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		pages[path] = string(text)
	}
	return pages
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	pages := manual(t)
	for path, text := range pages {
		for _, found := range link.FindAllStringSubmatch(fence.ReplaceAllString(text, ""), -1) {
			target := path
			if found[1] != "" {
				target = filepath.Join(filepath.Dir(path), found[1])
			}
			_, err := os.Stat(target)
			if err != nil || found[2] != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(pages[target], -1), func(title []string) bool {
				return strings.ReplaceAll(unlinked.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-") == found[2]
			}) {
				t.Errorf("%s: %s leads nowhere", filepath.Base(path), found[0])
			}
		}
	}
}

func TestTheManualsExamples(t *testing.T) {
	p := &lab.Project{Dir: t.TempDir(), Home: t.TempDir()}
	p.Run(t, "init", ".").WantOK()
	p.Write(t, "inventory.yaml", "all: {vars: {distribution: k3s}, children: {servers: {hosts: {cp1: }}, agents: {hosts: {w1: }}}}")
	for path, text := range manual(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			for _, block := range fence.FindAllStringSubmatch(text, -1) {
				switch language, example := block[1], block[2]; language {
				case "sh", "console":
					checkCommands(t, p, example)
				case "json":
					if !json.Valid([]byte(example)) {
						t.Errorf("this is not JSON:\n%s", example)
					}
				case "ini":
					p.Run(t, "inventory", "-i", p.Write(t, "example.ini", example), "--graph").WantOK()
				case "yaml":
					checkYAML(t, p, example)
				}
			}
		})
	}
}

// checkCommands has runner read each command line, which --help keeps from running.
func checkCommands(t *testing.T, p *lab.Project, example string) {
	for _, found := range invocation.FindAllStringSubmatch(example, -1) {
		command := exec.Command("sh", "-c", `"$0" `+found[1]+" --help", lab.Runner(t))
		if out, err := command.CombinedOutput(); err != nil {
			t.Errorf("%s: %s", found[0], out)
		}
		if words := strings.Fields(found[1]); words[0] == "play" || words[0] == "plan" {
			if _, err := os.Stat(filepath.Join(p.Dir, words[1])); err != nil {
				t.Errorf("%s: %v", found[0], err)
			}
		}
	}
}

// checkYAML lints an example as what its shape says it is: plays, tasks, an inventory or variables.
func checkYAML(t *testing.T, p *lab.Project, example string) {
	var document any
	if err := yaml.Unmarshal([]byte(example), &document); err != nil {
		t.Errorf("%v in:\n%s", err, example)
	}
	playbook, inventory := "site.yaml", "inventory.yaml"
	switch mapping, _ := document.(map[string]any); {
	case mapping == nil && strings.Contains(example, " hosts:"):
		playbook = p.Write(t, "example.yaml", example)
	case mapping == nil:
		p.Write(t, "tasks.yaml", example)
		playbook = p.Write(t, "example.yaml", "- {hosts: all, tasks: [import_tasks: tasks.yaml]}")
	case mapping["all"] != nil:
		inventory = p.Write(t, "example.yaml", example)
	case mapping["format"] != nil || mapping["known_bad"] != nil || mapping["apiVersion"] != nil || strings.Contains(example, "!expr"):
		return // a file of another kind
	default:
		defer os.Remove(p.Write(t, "group_vars/all.yaml", example))
	}
	// An excerpt may use variables that are set elsewhere, which is only a warning.
	if outcome := p.Run(t, "lint", playbook, "-i", inventory); outcome.Exit > 1 || strings.Contains(outcome.Output, "nothing reads") {
		t.Errorf("%s\nin:\n%s", outcome.Output, example)
	}
}
