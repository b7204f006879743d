package playbook

import (
	"os"
	"path/filepath"
	"testing"
)

func TestReadingAheadChangesNothingThatReadReports(t *testing.T) {
	for name, c := range map[string]struct {
		text     string
		warnings int
		fails    bool
	}{
		"sound":        {text: "a: 1\n"},
		"repeated key": {text: "a: 1\na: 2\n", warnings: 1},
		"broken":       {text: "a: [1\n", fails: true},
		"encrypted":    {text: "$ANSIBLE_VAULT;1.1;AES256\n6162\n", fails: true},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "main.yaml")
			if err := os.WriteFile(path, []byte(c.text), 0o600); err != nil {
				t.Fatal(err)
			}
			var loader Loader
			warnings := 0
			loader.Warn = func(string) { warnings++ }
			loader.ReadAhead(path)
			if loader.HasRead(path) || warnings != 0 {
				t.Fatalf("reading ahead counts as reading: %d warnings", warnings)
			}
			_, err := loader.Read(path)
			if (err != nil) != c.fails || loader.HasRead(path) == c.fails || warnings != c.warnings {
				t.Errorf("error %v, read %v, %d warnings", err, loader.HasRead(path), warnings)
			}
		})
	}
}
