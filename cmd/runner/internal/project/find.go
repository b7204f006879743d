package project

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/yamlfile"
)

// Contents are the parts of a project. Each inventory is an environment of its own.
type Contents struct {
	Playbooks, Roles, Inventories []string
}

// Find lists what a path holds: a playbook, a role, or a project laid out as Ansible's users do.
func Find(path string) (Contents, error) {
	if !isDir(path) {
		return Contents{Playbooks: []string{path}}, nil
	}
	var c Contents
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		switch name, inside := entry.Name(), filepath.Join(path, entry.Name()); {
		case name == "playbooks" || name == "roles":
			err = errors.Join(err, c.search(inside))
		case isPlaybook(inside):
			c.Playbooks = append(c.Playbooks, inside)
		case inventoryName.MatchString(name):
			c.Inventories = append(c.Inventories, environments(inside)...)
		}
	}
	// A project may keep tasks/ and handlers/ beside its playbooks, and is no role for that.
	if isRole(path) && (len(c.Playbooks) == 0 || hasMain(path, "tasks")) {
		c.Roles = append(c.Roles, path)
	}
	if err == nil && len(c.Playbooks)+len(c.Roles)+len(c.Inventories) == 0 {
		err = diag.Hint(fmt.Errorf("%s holds no playbook, role or inventory", path), "name a playbook, or the folder of a role or a project")
	}
	return c, err
}

func (c *Contents) search(root string) error {
	return filepath.WalkDir(root+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		path = filepath.Clean(path)
		switch {
		case err != nil:
			return err
		case entry.Name() == "molecule": // tests, with variables of their own
		case isDir(path) && path != root && isRole(path):
			c.Roles = append(c.Roles, path)
			// Roles may hold roles.
			for _, inner := range folders(path) {
				if !slices.Contains(roleFolders, filepath.Base(inner)) && isRole(inner) {
					c.Roles = append(c.Roles, inner)
				}
			}
		case entry.IsDir() && !strings.HasPrefix(entry.Name(), "."):
			return nil
		case isPlaybook(path):
			c.Playbooks = append(c.Playbooks, path)
		}
		if entry.IsDir() {
			return filepath.SkipDir
		}
		return nil
	})
}

var (
	inventoryName = regexp.MustCompile(`^(hosts|inventory|inventories|environments|inventory[-_.][\w.-]*\.(ya?ml|ini|json)|(hosts|inventory)\.(ya?ml|ini|json))$`)
	playKey       = regexp.MustCompile(`(?m)^(-| {0,4}-? ) *(hosts|(ansible\.builtin\.)?import_playbook):`)
	roleFolders   = []string{"tasks", "handlers", "defaults", "vars", "meta", "templates", "files", "molecule", "tests"}
)

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func folders(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir) // loading reports a folder that cannot be read
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); !strings.HasPrefix(entry.Name(), ".") && isDir(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

func hasMain(dir, folder string) bool {
	return slices.ContainsFunc([]string{"main", "main.yml", "main.yaml", "main.json"}, func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, folder, name))
		return err == nil
	})
}

func isRole(dir string) bool {
	return isDir(filepath.Join(dir, "tasks")) || slices.ContainsFunc(roleFolders[:5], func(folder string) bool { return hasMain(dir, folder) })
}

// isPlaybook also takes one that is not valid YAML, so that its mistake is reported.
func isPlaybook(path string) bool {
	if strings.HasPrefix(filepath.Base(path), ".") || !slices.Contains([]string{".yml", ".yaml", ".json"}, filepath.Ext(path)) {
		return false
	}
	data, err := yamlfile.ReadText(path)
	if err != nil {
		return false
	}
	document, err := yamlfile.Parse(path, data, nil)
	if err != nil {
		return !inventoryName.MatchString(filepath.Base(path)) && playKey.Match(data)
	}
	return slices.ContainsFunc(document.Items, func(play *yamlfile.Node) bool {
		return slices.ContainsFunc([]string{"hosts", "roles", "tasks", "import_playbook", "ansible.builtin.import_playbook"},
			func(key string) bool { return play.Get(key) != nil })
	})
}

// environments splits a folder that holds a folder for each.
func environments(path string) []string {
	found := slices.DeleteFunc(folders(path), func(dir string) bool { return strings.HasSuffix(dir, "_vars") })
	if len(found) == 0 {
		found = []string{path}
	}
	return found
}
