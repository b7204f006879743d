package playbook

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"example.com/runner/internal/yamlfile"
)

// builtInRoles stands for the folder of Loader.BuiltInRoles, in paths and so in the positions of errors.
const builtInRoles = "built-in:roles/"

func (l *Loader) stat(path string) (fs.FileInfo, error) {
	if inside, ok := l.builtIn(path); ok {
		return fs.Stat(l.BuiltInRoles, inside)
	}
	return os.Stat(path)
}

func (l *Loader) readText(path string) ([]byte, error) {
	if inside, ok := l.builtIn(path); ok {
		return fs.ReadFile(l.BuiltInRoles, inside)
	}
	return yamlfile.ReadText(path)
}

func (l *Loader) builtIn(path string) (inside string, ok bool) {
	inside, ok = strings.CutPrefix(path, builtInRoles)
	return inside, ok && l.BuiltInRoles != nil
}

// builtInRole gives the folder of the built-in role, or "" if there is none or the project's takes its place.
// found is what the project has of that name. A folder beside the playbook, such as addons/, need not be a role.
func (p *parser) builtInRole(name, found string) string {
	if _, err := p.stat(builtInRoles + name + "/tasks"); err != nil {
		return ""
	}
	if found == "" {
		return builtInRoles + name
	}
	if _, err := os.Stat(filepath.Join(found, "tasks")); err != nil && found == filepath.Join(p.play.Dir, name) {
		return builtInRoles + name
	}
	return ""
}
