package lint

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"example.com/runner/internal/diag"
)

// unrunKinds are the plugins that the bridge does not run.
var unrunKinds = []string{"action", "become", "cache", "callback", "connection", "inventory", "strategy", "vars"}

// Python names the modules and plugins in a playbook's or a role's folder that Ansible would load and runner does not.
// Some act without being named by any task, so that nothing else would show that they are left out.
func Python(dir string, builtIn func(kind, name string) bool) (findings []error) {
	entries, _ := os.ReadDir(dir) // loading reports a folder that cannot be read
	for _, entry := range entries {
		switch kind, isPlugins := strings.CutSuffix(entry.Name(), "_plugins"); {
		case entry.Name() == "library":
			findings = append(findings, shadowed(filepath.Join(dir, "library"), "module", builtIn)...)
		case isPlugins && (kind == "filter" || kind == "test" || kind == "lookup"):
			findings = append(findings, shadowed(filepath.Join(dir, entry.Name()), kind, builtIn)...)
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

func shadowed(dir, kind string, builtIn func(kind, name string) bool) (findings []error) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		for _, name := range namesIn(path, kind) {
			if builtIn(kind, name) && !entry.IsDir() {
				err := diag.At(diag.Pos{File: path}, fmt.Errorf("the built-in %s %q runs in place of this one", kind, name))
				findings = append(findings, diag.Hint(err, "give this one another name, and use that in the tasks"))
			}
		}
	}
	return findings
}

var (
	pluginTable = regexp.MustCompile(`(?s)def (?:filters|tests)\(.*?\}`)
	tableKey    = regexp.MustCompile(`['"](\w+)['"]\s*:`)
)

// namesIn lists what a file defines: a module or lookup of its own name, or a table of filters or tests.
func namesIn(path, kind string) (names []string) {
	if kind == "module" || kind == "lookup" {
		return []string{strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))}
	}
	source, _ := os.ReadFile(path) // then it defines nothing
	for _, m := range tableKey.FindAllSubmatch(pluginTable.Find(source), -1) {
		names = append(names, string(m[1]))
	}
	return names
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
