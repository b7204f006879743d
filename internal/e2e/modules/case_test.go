package modules

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"
)

// A moduleCase is one file of cases/.
type moduleCase struct {
	name string
	// Python puts the case on the host that has it, for programs such as ufw.
	Python bool `yaml:"python"`
	// Long cases run only in make test-full.
	Long bool `yaml:"long"`
	// Install lists packages for the host, and OracleNeeds those that only Ansible's modules need.
	Install     []string `yaml:"install"`
	OracleNeeds []string `yaml:"oracle_needs"`
	// OraclePython replaces the interpreter of Ansible's modules.
	OraclePython string `yaml:"oracle_python"`
	Steps        []step `yaml:"steps"`
}

// A step is a task, which is run in check mode and then twice for real.
type step struct {
	// Before prepares the host, and Look prints its state after check mode and after the runs.
	Before string `yaml:"before"`
	Look   string `yaml:"look"`
	// Keep limits the recording to these return values.
	Keep []string `yaml:"keep"`
	// Fails says that the first run is meant to.
	Fails bool `yaml:"fails"`
	// Differs adds to the module's entry in exceptions.yaml.
	Differs map[string]string `yaml:"differs"`
	// Task has one key, the module.
	Task map[string]yaml.Node `yaml:",inline"`
}

func loadCases(t *testing.T) []moduleCase {
	t.Helper()
	files, err := filepath.Glob("cases/*.yaml")
	if err != nil || len(files) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	cases := make([]moduleCase, len(files))
	for i, file := range files {
		load(t, file, &cases[i])
		cases[i].name = strings.TrimSuffix(filepath.Base(file), ".yaml")
		for n, s := range cases[i].Steps {
			if len(s.Task) != 1 {
				t.Fatalf("%s: step %d must name one module", file, n+1)
			}
		}
	}
	return cases
}

func load(t *testing.T, file string, into any) {
	t.Helper()
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(into); err != nil {
		t.Fatalf("%s: %v", file, err)
	}
}

// module is the short name.
func (s step) module() (name string) {
	for written := range s.Task {
		name = written[strings.LastIndex(written, ".")+1:]
	}
	return name
}

// text is the task as YAML.
func (s step) text(t *testing.T) string {
	t.Helper()
	text, err := yaml.Marshal(s.Task)
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(text))
}

// The phases of a step, in order.
const (
	check      = "check"
	afterCheck = "after check"
	first      = "first"
	second     = "second"
	afterRuns  = "after runs"
)

var phases = []string{check, afterCheck, first, second, afterRuns}

const resultsFile = "results.json"

// playbook leaves, in resultsFile, what each phase of each step registered.
func (c moduleCase) playbook(t *testing.T) string {
	t.Helper()
	var tasks, results []string
	add := func(lines ...string) {
		tasks = append(tasks, "    - "+strings.ReplaceAll(strings.Join(lines, "\n"), "\n", "\n      "))
	}
	for n, s := range c.Steps {
		if s.Before != "" {
			add(fmt.Sprintf("raw: %q", "set -e; "+s.Before))
		}
		var names []string
		for p, phase := range phases {
			name := fmt.Sprintf("r%d_%d", n, p)
			switch {
			case phase != afterCheck && phase != afterRuns:
				add(s.text(t), "register: "+name, "ignore_errors: true", fmt.Sprint("check_mode: ", phase == check))
			case s.Look == "":
				continue
			default: // Ansible gives raw a terminal, which programs would draw on
				add(fmt.Sprintf("raw: %q", "{ "+s.Look+"; } 2>&1 | cat"), "register: "+name)
				name = fmt.Sprintf("{'lines': %s.stdout_lines}", name)
			}
			names = append(names, fmt.Sprintf("'%s': %s", phase, name))
		}
		results = append(results, "{"+strings.Join(names, ", ")+" }")
	}
	add("copy:", `  dest: "{{ playbook_dir }}/`+resultsFile+`"`, `  content: "{{ [`+strings.Join(results, ", ")+`] | to_json }}"`,
		"delegate_to: localhost", "become: false")
	return "- hosts: all\n  become: true\n  gather_facts: false\n  tasks:\n" + strings.Join(tasks, "\n") + "\n"
}
