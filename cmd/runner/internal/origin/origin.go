// Package origin remembers what a project's copies of built-in files started as, so that a new
// release's changes can be told from the project's own.
package origin

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	"example.com/runner/internal/atomicfile"
	"example.com/runner/internal/diag"
	"example.com/runner/playbooks"
	"example.com/runner/playbooks/addons"
)

const (
	// MarkerFile is in the project's folder, and belongs under version control with it.
	MarkerFile   = ".runner-origin.json"
	markerFormat = 2
)

type marker struct {
	Format int                 `json:"format"`
	Files  map[string]original `json:"files"`
}

// original has the text and not a digest of it, since merging needs that.
type original struct {
	Release string `json:"release"`
	Text    string `json:"text"`
	// Unmigrated marks a playbook or role from a marker of format 1. Those fit neither today's playbooks nor the built-in roles.
	Unmigrated bool `json:"unmigrated,omitempty"`
}

// Release is the built-in files, by their paths in a project.
type Release struct {
	Name  string
	Files map[string]string
}

// ThisRelease is what the running program holds.
func ThisRelease() (Release, error) {
	r := Release{Name: "(unknown)", Files: map[string]string{}}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		r.Name = info.Main.Version
	}
	var failures []error
	for prefix, files := range map[string]fs.FS{"": playbooks.Files, addonsFolder: addons.Files} {
		failures = append(failures, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			text, err := fs.ReadFile(files, name)
			r.Files[prefix+name] = string(text)
			return err
		}))
	}
	return r, errors.Join(failures...)
}

const addonsFolder, rolesFolder = "addons/", "roles/"

// AssetOf is the playbook, role or addon that a file belongs to.
func AssetOf(path string) string {
	parts := strings.SplitN(path, "/", 3)
	return strings.Join(parts[:min(len(parts), 2)], "/")
}

// Project is a folder, seen against one release.
type Project struct {
	dir     string
	release Release
	origins map[string]original
	// Assets are sorted by name.
	Assets []Asset
}

// Open reads the marker, and every file that it or the release knows.
func Open(dir string, release Release) (*Project, error) {
	origins, err := readMarker(filepath.Join(dir, MarkerFile))
	if err != nil {
		return nil, err
	}
	p := &Project{dir: dir, release: release, origins: origins}
	byAsset := map[string][]File{}
	for _, path := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(origins)), maps.Keys(release.Files))))) {
		f := File{Path: path}
		if text, err := os.ReadFile(filepath.Join(dir, path)); err == nil {
			f.Local = new(string(text))
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if was, known := origins[path]; known {
			f.Original, f.Release, f.unmigrated = &was.Text, was.Release, was.Unmigrated
		}
		if text, known := release.Files[path]; known {
			f.BuiltIn = &text
		}
		byAsset[AssetOf(path)] = append(byAsset[AssetOf(path)], f)
	}
	for _, name := range slices.Sorted(maps.Keys(byAsset)) {
		p.Assets = append(p.Assets, Asset{name, byAsset[name]})
	}
	return p, nil
}

func readMarker(path string) (map[string]original, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return map[string]original{}, nil
	} else if err != nil {
		return nil, err
	}
	read := marker{Files: map[string]original{}}
	if err := json.Unmarshal(text, &read); err != nil {
		return nil, diag.Hint(fmt.Errorf("%s is damaged: %w", path, err), "restore it; without it, your changes cannot be told from a release's")
	} else if read.Format < 1 || read.Format > markerFormat || read.Files == nil {
		return nil, diag.Hint(fmt.Errorf("%s is not of format 1 to %d", path, markerFormat), "use the release that wrote it")
	}
	for name, was := range read.Files {
		if !fs.ValidPath(name) {
			return nil, fmt.Errorf("%s names %q, which is not in the project", path, name)
		}
		was.Unmigrated = was.Unmigrated || read.Format == 1 && !strings.HasPrefix(name, addonsFolder)
		read.Files[name] = was
	}
	return read.Files, nil
}

// adopt makes this release the origin of a file.
func (p *Project) adopt(f File) {
	if f.BuiltIn == nil {
		delete(p.origins, f.Path)
	} else if !same(f.Original, f.BuiltIn) || f.unmigrated {
		p.origins[f.Path] = original{Release: p.release.Name, Text: *f.BuiltIn}
	}
}

func (p *Project) saveMarker() error {
	path := filepath.Join(p.dir, MarkerFile)
	if stored, err := readMarker(path); err != nil || maps.Equal(stored, p.origins) {
		return err
	}
	text, err := json.MarshalIndent(marker{markerFormat, p.origins}, "", " ")
	if err != nil {
		return err
	}
	return atomicfile.Write(path, append(text, '\n'))
}

// Mark notes the origin of every file in dir that is as this release has it.
func Mark(dir string) error {
	release, err := ThisRelease()
	if err != nil {
		return err
	}
	p, err := Open(dir, release)
	if err != nil {
		return err
	}
	for _, asset := range p.Assets {
		for _, f := range asset.Files {
			if f.State() == Unchanged && !f.unmigrated {
				p.adopt(f)
			}
		}
	}
	return p.saveMarker()
}

// Select finds assets by name; "roles/" or "addons/" may be left out where only one fits. No names mean all.
func (p *Project) Select(names []string) ([]Asset, error) {
	if len(names) == 0 {
		return p.Assets, nil
	}
	var known []string
	for _, asset := range p.Assets {
		known = append(known, asset.Name, filepath.Base(asset.Name))
	}
	chosen := map[string]bool{}
	for _, name := range names {
		name = filepath.Clean(name)
		fits := slices.DeleteFunc(slices.Clone(p.Assets), func(a Asset) bool { return a.Name != name && filepath.Base(a.Name) != name })
		switch len(fits) {
		case 0:
			return nil, diag.Suggest(fmt.Errorf("%q is no built-in playbook, role or addon", name), name, known)
		case 1:
			chosen[fits[0].Name] = true
		default:
			return nil, diag.Hint(fmt.Errorf("%q is ambiguous", name), "write %s or %s", fits[0].Name, fits[1].Name)
		}
	}
	return slices.DeleteFunc(slices.Clone(p.Assets), func(a Asset) bool { return !chosen[a.Name] }), nil
}
