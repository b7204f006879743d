package template

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"example.com/runner/internal/value"
)

// A row is a line of testdata/recorded: a probe, a tab, and Ansible's answer as JSON, or "error",
// or "omit". A probe is a YAML value; "file " starts a template file and "when " a condition.
// One with no template in it is an expression, and ⏎ is a line end.
type row struct{ probe, answer string }

func (r row) parts() (where, source string) {
	source = strings.ReplaceAll(r.probe, "⏎", "\n")
	if where, rest, _ := strings.Cut(source, " "); where == "file" || where == "when" {
		return where, rest
	}
	if !strings.Contains(source, "{{") && !strings.Contains(source, "{%") && !strings.Contains(source, "{#") {
		source = "{{ " + source + " }}"
	}
	return "value", source
}

func recordedRows(t testing.TB) map[string][]row {
	files, _ := filepath.Glob("testdata/recorded/*.tsv")
	if len(files) == 0 {
		t.Fatal("no recorded rows")
	}
	rows := map[string][]row{}
	for _, file := range files {
		rows[file] = readRows(t, file)
	}
	return rows
}

func readRows(t testing.TB, file string) (rows []row) {
	for _, line := range value.Lines(string(read(t, file))) {
		if probe, answer, _ := strings.Cut(line, "\t"); !strings.HasPrefix(line, "# ") {
			rows = append(rows, row{probe, answer})
		}
	}
	return rows
}

// TestRecord asks the ansible-playbook that RUNNER_ORACLE names for the rows that have no answer yet.
func TestRecord(t *testing.T) {
	oracle := os.Getenv("RUNNER_ORACLE")
	if oracle == "" {
		t.Skip("RUNNER_ORACLE is not set")
	}
	files := recordedRows(t)
	var open []*row
	for _, rows := range files {
		for i := range rows {
			if rows[i].answer == "" {
				open = append(open, &rows[i])
			}
		}
	}
	askOracle(t, oracle, open)
	for file, rows := range files {
		var b strings.Builder
		for _, r := range rows {
			fmt.Fprintf(&b, "%s\t%s\n", r.probe, r.answer)
		}
		write(t, file, []byte(b.String()))
	}
}

func askOracle(t *testing.T, oracle string, rows []*row) {
	type object = map[string]any
	dir := t.TempDir()
	vars, names, conditions := object{}, []string{}, []object{}
	for i, r := range rows {
		name := fmt.Sprintf("probe%d", i)
		names = append(names, name)
		switch where, source := r.parts(); where {
		case "file":
			write(t, filepath.Join(dir, name), []byte(source))
			vars[name] = fmt.Sprintf("{{ lookup('template', '%s') }}", filepath.Join(dir, name))
		case "when":
			conditions = append(conditions, object{"debug": nil, "when": source, "register": name + "_result", "ignore_errors": true})
			vars[name] = fmt.Sprintf("{{ 1 / 0 if %[1]s_result is failed else %[1]s_result is not skipped }}", name)
		default:
			vars[name] = source
		}
	}
	varsFile, _ := filepath.Abs("testdata/vars.yaml")
	answers := filepath.Join(dir, "answers.json")
	playbook, _ := json.Marshal([]object{{
		"hosts": "localhost", "gather_facts": false, "vars": vars, "vars_files": varsFile,
		"tasks": append(conditions,
			object{"debug": object{"msg": "{{ query('vars', item) }}"}, "loop": names, "register": "all", "ignore_errors": true},
			object{"copy": object{"dest": answers, "content": "{{ all.results | map(attribute='msg') | to_json }}"}}),
	}})
	write(t, filepath.Join(dir, "probes.json"), playbook)
	if output, err := exec.Command(oracle, filepath.Join(dir, "probes.json")).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output[max(0, len(output)-3000):])
	}
	messages, err := value.ParseJSON(read(t, answers))
	if err != nil {
		t.Fatal(err)
	}
	for i, message := range messages.([]any) {
		switch found, ok := message.([]any); {
		case !ok:
			rows[i].answer = "error"
		case len(found) == 0:
			rows[i].answer = "omit"
		default:
			rows[i].answer = asJSON(found[0])
		}
	}
}

func asJSON(v any) string {
	text, _ := value.NewDict("", v).MarshalJSON()
	return strings.NewReplacer(`\u003c`, "<", `\u003e`, ">", `\u0026`, "&").Replace(string(text[4 : len(text)-1]))
}

func write(t *testing.T, path string, data []byte) {
	if err := os.WriteFile(path, data, 0o644); err != nil {
		t.Fatal(err)
	}
}
