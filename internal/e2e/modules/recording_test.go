package modules

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

const recordingFormat = 1

// A recording is one file of recorded/: a header line, then a line for each phase of each step.
type header struct {
	Format int    `json:"format"`
	Oracle string `json:"oracle"`
}

type entry struct {
	Step   int    `json:"step"`
	Task   string `json:"task,omitempty"`
	Phase  string `json:"phase"`
	Values values `json:"values"`
}

// values are a result's leaves, by paths such as stat/mode or files/0/path.
type values map[string]any

func (v values) add(at string, result any) {
	switch result := result.(type) {
	case map[string]any:
		for key, item := range result {
			v.add(path.Join(at, key), item)
		}
		if len(result) == 0 {
			v[at] = result
		}
	case []any:
		if !slices.ContainsFunc(result, func(item any) bool { _, nested := item.(map[string]any); return nested }) {
			v[at] = result
			return
		}
		// Ansible lists files in the order that the disk has them.
		slices.SortStableFunc(result, func(a, b any) int { return strings.Compare(pathOf(a), pathOf(b)) })
		for i, item := range result {
			v.add(path.Join(at, fmt.Sprint(i)), item)
		}
		v[path.Join(at, "length")] = float64(len(result))
	default:
		v[at] = result
	}
}

func pathOf(item any) string {
	fields, _ := item.(map[string]any)
	text, _ := fields["path"].(string)
	return text
}

// matches reports whether a pattern names the value or something that holds it.
func matches(patterns []string, name string) bool {
	return name != "." && (matches(patterns, path.Dir(name)) || slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	}))
}

var (
	statuses = []string{"changed", "failed", "skipped"}
	// These are for Ansible's own display.
	neverKept = []string{"invocation", "diff", "warnings", "deprecations", "exception"}
)

// entries reads what a case's playbook left.
func (c moduleCase) entries(t *testing.T, results string) []entry {
	t.Helper()
	var steps []map[string]map[string]any
	if err := json.Unmarshal([]byte(results), &steps); err != nil || len(steps) != len(c.Steps) {
		t.Fatalf("read %d steps from %s: %v", len(c.Steps), results, err)
	}
	var all []entry
	for n, s := range c.Steps {
		for _, phase := range phases {
			result, ran := steps[n][phase]
			if !ran {
				continue
			}
			e := entry{Step: n + 1, Phase: phase, Values: values{}}
			e.Values.add("", result)
			if phase == check {
				e.Task = s.text(t)
			}
			if phase != afterCheck && phase != afterRuns {
				maps.DeleteFunc(e.Values, func(name string, _ any) bool {
					return matches(neverKept, name) || s.Keep != nil && !matches(s.Keep, name)
				})
				for _, status := range statuses {
					e.Values[status] = result[status] == true
				}
			}
			all = append(all, e)
		}
	}
	return all
}

func (c moduleCase) recordingFile() string { return "recorded/" + c.name + ".jsonl" }

func (c moduleCase) save(t *testing.T, oracle string, entries []entry) {
	t.Helper()
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(header{recordingFormat, oracle})
	for i := 0; err == nil && i < len(entries); i++ {
		err = encoder.Encode(entries[i])
	}
	if err == nil {
		err = os.WriteFile(c.recordingFile(), text.Bytes(), 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// recorded fails unless the recording is of the case's tasks as they are now.
func (c moduleCase) recorded(t *testing.T) []entry {
	t.Helper()
	text, err := os.ReadFile(c.recordingFile())
	if err != nil {
		t.Fatalf("%v; record it with -record", err)
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	var head header
	if err := decoder.Decode(&head); err != nil || head.Format != recordingFormat {
		t.Fatalf("%s is not in format %d: %v", c.recordingFile(), recordingFormat, err)
	}
	var entries []entry
	var tasks []string
	for decoder.More() {
		var e entry
		if err := decoder.Decode(&e); err != nil {
			t.Fatal(err)
		}
		if entries = append(entries, e); e.Phase == check {
			tasks = append(tasks, e.Task)
		}
	}
	if !slices.EqualFunc(tasks, c.Steps, func(task string, s step) bool { return task == s.text(t) }) {
		t.Fatalf("%s is of other tasks than the case has; record it again with -record", c.recordingFile())
	}
	return entries
}
