package origin

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/runner/internal/diag"
)

func (a Asset) unmigrated() bool {
	return slices.ContainsFunc(a.Files, func(f File) bool { return f.unmigrated })
}

// needsPorting reports whether the file has edits that a migration cannot carry over.
func (f File) needsPorting() bool {
	return f.unmigrated && (f.State() == Conflict || f.State() == Orphaned)
}

// migrated gives an asset's files as an update is to treat them. An old copy of a role hides the
// built-in one, so it goes if it holds nothing of the user's, and otherwise becomes a whole copy of today's.
func (p *Project) migrated(a Asset) []File {
	if a.isPlaybook() || !a.unmigrated() {
		return a.Files
	}
	files, goes := slices.Clone(a.Files), p.onlyCopies(a)
	for i := range files {
		if f := &files[i]; goes {
			f.BuiltIn = nil
		} else if f.Local == nil && f.BuiltIn != nil {
			f.Original = nil
		}
	}
	return slices.DeleteFunc(files, func(f File) bool { return f.BuiltIn == nil && f.Original == nil })
}

// onlyCopies reports whether all that the asset's folder holds is as it was copied.
func (p *Project) onlyCopies(a Asset) bool {
	err := fs.WalkDir(os.DirFS(p.dir), a.Name, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !slices.ContainsFunc(a.Files, func(f File) bool { return f.Path == path && same(f.Local, f.Original) }) {
			return fs.ErrExist
		}
		return err
	})
	return err == nil || errors.Is(err, fs.ErrNotExist)
}

// CheckMigrated refuses a project whose playbooks and roles are those of a release without built-in roles.
// dir is the project's folder, or one inside it.
func CheckMigrated(dir string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	for project := dir; project != filepath.Dir(project); project = filepath.Dir(project) {
		if _, err := os.Stat(filepath.Join(project, MarkerFile)); err == nil {
			return checkMarker(project)
		}
	}
	if _, err := os.Stat(filepath.Join(dir, rolesFolder, "rollout/tasks/enlist.yaml")); err == nil {
		return diag.Hint(fmt.Errorf("the roles in %s are those of an earlier release, and its %s is missing", diag.ShortPath(dir), MarkerFile),
			`restore that file and run "runner assets update", or run "runner init" in a new folder and move the inventory there`)
	}
	return nil
}

func checkMarker(dir string) error {
	origins, err := readMarker(filepath.Join(dir, MarkerFile))
	if err != nil {
		return err
	}
	var edited []string
	for _, path := range slices.Sorted(maps.Keys(origins)) {
		if !origins[path].Unmigrated {
			continue
		}
		if text, err := os.ReadFile(filepath.Join(dir, path)); err != nil || string(text) == origins[path].Text {
			return diag.Hint(fmt.Errorf("the playbooks and roles in %s are those of an earlier release", dir),
				`run "runner assets update" there; it keeps the files that you have edited`)
		}
		edited = append(edited, path)
	}
	if len(edited) == 0 {
		return nil
	}
	return diag.Hint(fmt.Errorf("your edits of %s are for an earlier release's playbooks", strings.Join(edited, ", ")),
		`"runner assets diff" shows them; carry them over to variables, hooks or the new files, and run "runner assets update --keep-local"`)
}
