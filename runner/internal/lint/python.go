package lint

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"example.com/runner/internal/diag"
)

var pluginKinds = []string{"action", "become", "cache", "callback", "connection", "filter", "inventory", "lookup", "strategy", "test", "vars"}

// Python names the modules and plugins that Ansible would load from a playbook's or a role's folder.
// Some act without being named by any task, so that nothing else would show that they are left out.
func Python(dir string) (findings []error) {
	entries, _ := os.ReadDir(dir) // loading reports a folder that cannot be read
	for _, entry := range entries {
		switch kind, isPlugins := strings.CutSuffix(entry.Name(), "_plugins"); {
		case entry.Name() == "library":
			findings = append(findings, programsIn(filepath.Join(dir, "library"), "module")...)
		case isPlugins:
			findings = append(findings, programsIn(filepath.Join(dir, entry.Name()), kind+" plugin")...)
		case entry.Name() == "plugins":
			findings = append(findings, programsIn(filepath.Join(dir, "plugins", "modules"), "module")...)
			for _, kind := range pluginKinds {
				findings = append(findings, programsIn(filepath.Join(dir, "plugins", kind), kind+" plugin")...)
			}
		}
	}
	return findings
}

func programsIn(dir, kind string) (findings []error) {
	entries, _ := os.ReadDir(dir) // most do not exist
	for _, entry := range entries {
		if name, isPython := strings.CutSuffix(entry.Name(), ".py"); isPython && name != "__init__" {
			err := diag.At(diag.Pos{File: filepath.Join(dir, entry.Name())}, fmt.Errorf("the Python %s %q is not run", kind, name))
			findings = append(findings, diag.Hint(err, "runner runs only what is built into it; \"runner doc\" lists its modules"))
		}
	}
	return findings
}
