package rules

import (
	"path/filepath"
	"strings"
	"testing"

	"example.com/runner/internal/testing/lab"
)

func TestEveryShippedPlaybookRecordsItsRun(t *testing.T) {
	playbooks, _ := filepath.Glob(filepath.Join(lab.Root(), "playbooks", "*.yaml"))
	if len(playbooks) == 0 {
		t.Fatal("found no playbooks")
	}
	inventory := filepath.Join(lab.Root(), "inventory", "examples", "k3s.yaml")
	for _, playbook := range playbooks {
		if filepath.Base(playbook) == "bundle.yaml" { // it changes no cluster
			continue
		}
		if !strings.Contains(output(t, lab.Runner(t), "play", "--list-tasks", "-i", inventory, playbook), "Record the run in the cluster") {
			t.Errorf("%s has no run_record", filepath.Base(playbook))
		}
	}
}
