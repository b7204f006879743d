package k3s

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/internal/testing/standin"
)

func TestTheManualsOwnPlaybookBuildsACluster(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(lab.Root(), "docs", "editing-playbooks.md"))
	if err != nil {
		t.Fatal(err)
	}
	examples := strings.Split(string(page), "```yaml\n")
	playbook, _, _ := strings.Cut(examples[len(examples)-1], "```")
	c := newProject(t, lab.New(t, 2), 1, standin.K3s)
	c.Write(t, "own.yaml", playbook)
	c.Run(t, "play", "own.yaml", "-i", "inventory.yaml").WantChanged()
	wantEqual(t, "the Nodes", standin.Kubectl(t, c.servers[0], "get", "nodes", `--output=jsonpath={.items[*].status.conditions[?(@.type=="Ready")].status}`), "True True")
	c.Run(t, "play", "own.yaml", "-i", "inventory.yaml").WantUnchanged()
}
