package modules

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

// exceptions are a module's entry in exceptions.yaml. A pattern may start with a phase, as in "check:msg".
type exceptions struct {
	// Varies names values that must be there, and are never the same twice.
	Varies []string `yaml:"varies"`
	// Differs names those that runner lacks or gives otherwise, each with the reason.
	Differs map[string]string `yaml:"differs"`
}

func inPhase(phase string, patterns []string) (applying []string) {
	for _, pattern := range patterns {
		applying = append(applying, strings.TrimPrefix(pattern, phase+":"))
	}
	return applying
}

// differences lists the values of Ansible's that runner lacks or gives otherwise.
// Why a task failed or was skipped is told in each tool's own words.
func differences(ansible, runner entry, varies, differs []string) (found []string) {
	varies, differs = inPhase(ansible.Phase, varies), inPhase(ansible.Phase, differs)
	ended := ansible.Values["failed"] == true || ansible.Values["skipped"] == true
	for _, name := range slices.Sorted(maps.Keys(ansible.Values)) {
		_, given := runner.Values[name]
		if matches(differs, name) || given && matches(varies, name) || ended && !slices.Contains(statuses, name) {
			continue
		}
		want, _ := json.Marshal(ansible.Values[name]) // both came from JSON
		got, _ := json.Marshal(runner.Values[name])
		if !given {
			got = []byte("nothing")
		}
		if !bytes.Equal(want, got) {
			found = append(found, fmt.Sprintf("%s: %s: Ansible gave %s, runner %s", ansible.Phase, name, want, got))
		}
	}
	return found
}

func TestDifferencesAreNoticed(t *testing.T) {
	want := entry{Phase: check, Values: values{"changed": true, "failed": false, "stat/mode": "0644", "msg": "x", "gone": nil}}
	got := entry{Phase: check, Values: values{"changed": false, "failed": false, "stat/mode": 420, "msg": "y", "extra": 1}}
	for patterns, count := range map[[2]string]int{
		{}: 4, {"", "stat"}: 3, {"", "*/mode"}: 3, {"", "check:msg"}: 3, {"", "first:msg"}: 4, {"msg", ""}: 3, {"gone", ""}: 4, {"", "gone"}: 3,
	} {
		if found := differences(want, got, patterns[:1], patterns[1:]); len(found) != count {
			t.Errorf("%q: want %d differences, got %q", patterns, count, found)
		}
	}
}
