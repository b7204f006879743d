package lint

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/runner/internal/diag"
)

// unrunKinds are the plugins that the bridge does not run.
var unrunKinds = []string{"action", "become", "cache", "callback", "connection", "inventory", "strategy", "vars"}

// Python names the modules and plugins in a playbook's or a role's folder that Ansible would load and runner does not.
// Some act without being named by any task, so that nothing else would show that they are left out.
func Python(dir string, builtIn func(module string) bool) (findings []error) {
	entries, _ := os.ReadDir(dir) // loading reports a folder that cannot be read
	for _, entry := range entries {
		switch kind, isPlugins := strings.CutSuffix(entry.Name(), "_plugins"); {
		case entry.Name() == "library":
			findings = append(findings, shadowed(filepath.Join(dir, "library"), builtIn)...)
		case isPlugins && slices.Contains(unrunKinds, kind):
			findings = append(findings, pluginsIn(filepath.Join(dir, entry.Name()), kind)...)
		case entry.Name() == "plugins":
			for _, kind := range unrunKinds {
				findings = append(findings, pluginsIn(filepath.Join(dir, "plugins", kind), kind)...)
			}
		}
	}
	return findings
}

func shadowed(dir string, builtIn func(module string) bool) (findings []error) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if name := strings.TrimSuffix(entry.Name(), filepath.Ext(entry.Name())); builtIn(name) && !entry.IsDir() {
			err := diag.At(diag.Pos{File: filepath.Join(dir, entry.Name())}, fmt.Errorf("the built-in module %q runs in place of this one", name))
			findings = append(findings, diag.Hint(err, "give the file another name, and use that in the tasks"))
		}
	}
	return findings
}

func pluginsIn(dir, kind string) (findings []error) {
	entries, _ := os.ReadDir(dir) // most do not exist
	for _, entry := range entries {
		if name, isPython := strings.CutSuffix(entry.Name(), ".py"); isPython && name != "__init__" {
			err := diag.At(diag.Pos{File: filepath.Join(dir, entry.Name())}, fmt.Errorf("the Python %s plugin %q is not run", kind, name))
			findings = append(findings, diag.Hint(err, "of plugins, runner runs filters, tests and lookups"))
		}
	}
	return findings
}
