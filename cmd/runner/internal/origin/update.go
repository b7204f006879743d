package origin

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"example.com/runner/internal/atomicfile"
	"example.com/runner/internal/diag"
	"example.com/runner/playbooks"
)

// Action is what was done with one file.
type Action struct{ Verb, Path string }

// Eject writes the files of the assets that the project lacks.
func (p *Project) Eject(assets []Asset) (done []Action, err error) {
	for _, asset := range assets {
		for _, f := range asset.Files {
			switch {
			case f.BuiltIn == nil:
			case f.Local == nil:
				if err := atomicfile.Write(filepath.Join(p.dir, f.Path), []byte(*f.BuiltIn)); err != nil {
					return done, errors.Join(err, p.saveMarker())
				}
				p.adopt(f)
				done = append(done, Action{"wrote", f.Path})
			case f.State() == Unchanged:
				p.adopt(f)
			default:
				done = append(done, Action{"kept your", f.Path})
			}
		}
	}
	return done, p.saveMarker()
}

// Due reports whether an update concerns the asset: one that the project has, or a new one that every project gets.
func (p *Project) Due(a Asset) bool {
	hasSite := slices.ContainsFunc(p.Assets, func(a Asset) bool { return a.Name == "site.yaml" && a.inProject() })
	isNew := !slices.ContainsFunc(a.Files, func(f File) bool { return f.Original != nil })
	return a.inProject() || a.unmigrated() || hasSite && isNew && playbooks.InEveryProject(a.Name)
}

// Update takes this release's changes into the assets. A conflict stops it before the first write,
// because roles and playbooks fit together only as a whole; with keepLocal, such a file stays as
// it is and counts as merged. A migration goes on, and leaves such files to be ported.
func (p *Project) Update(assets []Asset, keepLocal bool) (done []Action, err error) {
	var files []File
	var conflicts []error
	for _, asset := range assets {
		if p.Due(asset) {
			files = append(files, p.migrated(asset)...)
		}
	}
	for _, f := range files {
		if state := f.State(); (state == Conflict && !f.unmigrated || state == Unknown) && !keepLocal {
			conflicts = append(conflicts, fmt.Errorf("%s is %s", f.Path, state))
		}
	}
	if len(conflicts) > 0 {
		return nil, errors.Join(append(conflicts, diag.Hint(errors.New("nothing was updated"),
			`see both sides with "runner assets diff", bring the release's changes into these files, and update with --keep-local`))...)
	}
	for _, f := range files {
		if f.needsPorting() && !keepLocal {
			done = append(done, Action{"kept your", f.Path})
			continue
		}
		verb, err := p.update(f)
		if err != nil {
			return done, errors.Join(err, p.saveMarker())
		}
		if p.adopt(f); verb != "" {
			done = append(done, Action{verb, f.Path})
		}
	}
	return done, p.saveMarker()
}

func (p *Project) update(f File) (verb string, err error) {
	path := filepath.Join(p.dir, f.Path)
	switch f.State() {
	case New:
		return "added", atomicfile.Write(path, []byte(*f.BuiltIn))
	case Outdated:
		return "updated", atomicfile.Write(path, []byte(*f.BuiltIn))
	case Mergeable:
		merged, _ := f.merge()
		return "merged", atomicfile.Write(path, []byte(merged))
	case Dropped:
		if err := os.Remove(path); err != nil {
			return "", err
		}
		// An empty folder would hide a built-in addon, or pass for a role.
		for dir := filepath.Dir(f.Path); dir != "." && removeIfEmpty(filepath.Join(p.dir, dir)); {
			dir = filepath.Dir(dir)
		}
		return "removed", nil
	case Conflict, Unknown, Orphaned:
		return "kept your", nil
	}
	return "", nil
}

func removeIfEmpty(dir string) bool {
	info, err := os.Lstat(dir)
	return err == nil && info.IsDir() && os.Remove(dir) == nil
}
