package bundle

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"example.com/runner/internal/atomicfile"
	"example.com/runner/modules/internal/artifact"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

const (
	lockName = ".runner-bundle.lock"
	// partialName is the folder of downloads under way. Only a verified file leaves it.
	partialName = ".partial"
)

// folder is a bundle on the operator's machine that is being made or brought up to date.
type folder struct {
	root string
	// earlier is its manifest so far, or nil.
	earlier *artifact.Manifest
}

// openFolder refuses one that holds something else, which a manifest would hide and a download might replace.
func openFolder(root string) (*folder, error) {
	earlier, err := artifact.ReadManifest(root)
	if err != nil || earlier != nil {
		return &folder{root, earlier}, err
	}
	entries, err := os.ReadDir(root)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	ours := slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == lockName })
	if !ours && slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name()[0] != '.' && e.Name() != "lost+found" }) {
		return nil, runner.Hint(fmt.Errorf("%s holds files, and is no bundle", root), "name a new or empty folder; --from takes files from an artifact source")
	}
	return &folder{root: root}, nil
}

func (f *folder) path(name string) string { return filepath.Join(f.root, filepath.FromSlash(name)) }

func (f *folder) partial(name string) string { return filepath.Join(f.root, partialName, name) }

// begin locks the folder for the rest of the run. A first collection is marked as unfinished, or
// the folder would pass for a plain mirror; the mark keeps the answers for the run that goes on.
func (f *folder) begin(ctx context.Context, h runner.Reader, m *artifact.Manifest) error {
	_, err := runner.Shared(ctx, h, "bundle folder "+f.root, func() (*flock.Flock, error) {
		if err := os.MkdirAll(f.partial(""), 0o755); err != nil {
			return nil, err
		}
		lock := flock.New(f.path(lockName), flock.SetPermissions(0o644))
		if taken, err := lock.TryLock(); err != nil {
			return nil, err
		} else if !taken {
			return nil, fmt.Errorf("another run is collecting into %s", f.root)
		}
		if f.earlier != nil {
			return lock, nil
		}
		mark := artifact.Manifest{Format: m.Format, Unfinished: true, Architectures: m.Architectures, Defaults: m.Defaults, Channels: m.Channels, ImageLists: m.ImageLists}
		if err := atomicfile.Write(f.path(artifact.ManifestName), encode(&mark)); err != nil {
			return nil, errors.Join(err, lock.Close())
		}
		return lock, nil
	})
	return err
}

// place moves a verified file to where it belongs.
func (f *folder) place(partial, name string) (artifact.Entry, error) {
	entry, err := measure(partial)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(f.path(name)), 0o755)
	}
	if err != nil {
		return entry, err
	}
	return entry, os.Rename(partial, f.path(name))
}

func (f *folder) says(m *artifact.Manifest) bool {
	have, err := os.ReadFile(f.path(artifact.ManifestName))
	return err == nil && bytes.Equal(have, encode(m))
}

// finish puts the manifest in force, and then removes the files that only the earlier one lists.
func (f *folder) finish(m *artifact.Manifest) error {
	if f.says(m) {
		return errors.Join(os.RemoveAll(f.partial("")), runner.ErrUnchanged)
	}
	if err := atomicfile.Write(f.path(artifact.ManifestName), encode(m)); err != nil {
		return err
	}
	if f.earlier != nil {
		for name := range f.earlier.Files {
			if _, needed := m.Files[name]; needed {
				continue
			}
			if err := os.Remove(f.path(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			for above := path.Dir(name); above != "." && os.Remove(f.path(above)) == nil; { // only an empty one goes
				above = path.Dir(above)
			}
		}
	}
	return os.RemoveAll(f.partial(""))
}

// encode gives the same text for the same content, in whatever order that was collected.
func encode(m *artifact.Manifest) []byte {
	slices.SortFunc(m.Archives, func(a, b artifact.Archive) int { return strings.Compare(a.Path, b.Path) })
	slices.Sort(m.NotCollected)
	text, _ := json.MarshalIndent(m, "", "  ") // its types always can be
	return append(text, '\n')
}

func measure(name string) (artifact.Entry, error) {
	file, err := os.Open(name)
	if err != nil {
		return artifact.Entry{}, err
	}
	defer file.Close()
	sum, size, err := hostfs.SHA256.SumOf(file)
	return artifact.Entry{SHA256: sum, Size: size}, err
}
