package adopt

import (
	"path/filepath"
	"testing"

	"example.com/runner/internal/testing/lab"
)

// This needs the whole program, and no lab.
func TestAnImportPassesLint(t *testing.T) {
	for _, sample := range []string{"cluster.yml", "k3s-ansible.yml"} {
		p := &lab.Project{Dir: t.TempDir(), Home: t.TempDir()}
		p.Run(t, "inventory", "--import", filepath.Join(lab.Root(), "cmd/runner/internal/importer/testdata", sample)).WantOK()
		p.Run(t, "init").WantOK()
		p.Run(t, "lint", "-i", "inventory.yaml").WantOK("1 inventory: no problems found")
	}
}
