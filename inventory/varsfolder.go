package inventory

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/yamlfile"
)

const (
	groupVars = "group_vars"
	hostVars  = "host_vars"
)

// varsExtensions are in the order in which Ansible tries them.
var varsExtensions = []string{"", ".yml", ".yaml", ".json"}

// owner is a name under group_vars or host_vars.
type owner struct{ kind, name string }

// varsFolder is a folder that may hold group_vars and host_vars. A file is read only once its
// group or host exists, so that another environment's files cannot fail a run.
type varsFolder struct {
	dir, absolute string
	entries       map[owner]bool
	read          map[owner]*varSet
}

// folders has each folder once, at its strongest place: the inventory is often beside the playbook.
func (inv *Inventory) folders() (folders []*varsFolder) {
	all := slices.Concat(inv.sourceFolders, inv.playbookFolders)
	for i, folder := range all {
		if !slices.Contains(all[i+1:], folder) {
			folders = append(folders, folder)
		}
	}
	return folders
}

// VarsFolders lists the group_vars and host_vars that variables may come from. They need not exist.
func (inv *Inventory) VarsFolders() (paths []string) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	for _, folder := range inv.folders() {
		paths = append(paths, filepath.Join(folder.absolute, groupVars), filepath.Join(folder.absolute, hostVars))
	}
	return paths
}

func (inv *Inventory) openVarsFolder(dir string) (*varsFolder, error) {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	for _, folder := range inv.folders() {
		if folder.absolute == absolute {
			return folder, nil
		}
	}
	folder := &varsFolder{diag.ShortPath(dir), absolute, map[owner]bool{}, map[owner]*varSet{}}
	for _, kind := range []string{groupVars, hostVars} {
		entries, err := os.ReadDir(filepath.Join(dir, kind))
		if errors.Is(err, syscall.ENOTDIR) {
			inv.warn(filepath.Join(dir, kind) + " is not a folder, so it is not read")
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, entry := range entries {
			folder.entries[owner{kind, entry.Name()}] = true
		}
	}
	return folder, nil
}

func (inv *Inventory) readKnownNames(folder *varsFolder) error {
	var errs []error
	for _, name := range inv.groupNames {
		errs = append(errs, folder.load(owner{groupVars, name}, inv.yaml()))
	}
	for _, h := range inv.hostOrder {
		errs = append(errs, folder.load(owner{hostVars, h.name}, inv.yaml()))
	}
	for _, name := range localNames {
		if inv.hosts[name] == nil {
			errs = append(errs, folder.load(owner{hostVars, name}, inv.yaml()))
		}
	}
	return errors.Join(errs...)
}

func (inv *Inventory) readVarsFiles(kind, name string) error {
	for _, folder := range inv.folders() {
		if err := folder.load(owner{kind, name}, inv.yaml()); err != nil {
			return err
		}
	}
	return nil
}

func (f *varsFolder) load(o owner, files yamlfile.Reader) error {
	if f.read[o] != nil {
		return nil
	}
	var paths []string
	for _, extension := range varsExtensions {
		if f.entries[owner{o.kind, o.name + extension}] {
			paths = append(paths, filepath.Join(f.dir, o.kind, o.name+extension))
		}
	}
	if len(paths) == 0 {
		return nil
	}
	for _, hidden := range paths[1:] {
		files.Warn(fmt.Sprintf("%s is not read, because %s comes first", hidden, paths[0]))
	}
	vars := &varSet{}
	err := eachFile(paths[0], holdsVars, func(path string) error {
		node, err := files.Load(path)
		if err == nil && node.Encrypted {
			_, err = files.Vars(node)
		}
		if err != nil {
			return err
		}
		return vars.readYAML(node)
	})
	if err != nil {
		return err
	}
	for _, setting := range vars.settings {
		if setting.Name == priorityVar {
			files.Warn(fmt.Sprintf("%s: %s has no effect here; set it in the inventory file", setting.Pos, priorityVar))
		}
	}
	f.read[o] = vars
	return nil
}

func holdsVars(name string) bool { return slices.Contains(varsExtensions, filepath.Ext(name)) }

// eachFile visits path, or if it is a folder the wanted files under it, in the order of their names.
// Hidden files and editors' backups are never wanted.
func eachFile(path string, wanted func(name string) bool, visit func(path string) error, above ...fs.FileInfo) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case !info.IsDir():
		return visit(path)
	case slices.ContainsFunc(above, func(dir fs.FileInfo) bool { return os.SameFile(dir, info) }):
		return fmt.Errorf("%s links to a folder that holds it", path)
	}
	entries, err := os.ReadDir(path)
	errs := []error{err}
	for _, entry := range entries {
		if name := entry.Name(); !strings.HasPrefix(name, ".") && !strings.HasSuffix(name, "~") && wanted(name) {
			errs = append(errs, eachFile(filepath.Join(path, name), wanted, visit, append(above, info)...))
		}
	}
	return errors.Join(errs...)
}
