// Package project writes the files that "runner init" starts a user with.
package project

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"example.com/runner/cmd/runner/internal/origin"
	"example.com/runner/playbooks"
)

// Inventory is the name of a project's inventory.
const Inventory = "inventory.yaml"

// Write adds the files that dir lacks. It also lists those that it found with other content.
func Write(dir string, clusters ...Cluster) (written, kept []string, err error) {
	files := map[string][]byte{
		".gitignore":            []byte("# The cluster's admin credentials\n/kubeconfig\n/kubeconfig-*\n/backups/\n"),
		".vscode/settings.json": []byte(editorSettings),
	}
	for _, cluster := range clusters {
		if files[cluster.InventoryPath()], err = cluster.inventory(); err != nil {
			return nil, nil, err
		}
	}
	edited := func(asset string) bool {
		return playbooks.InEveryProject(asset) || slices.ContainsFunc(clusters, func(c Cluster) bool { return asset == "roles/"+c.Distribution })
	}
	err = fs.WalkDir(playbooks.Files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && edited(origin.AssetOf(name)) {
			files[name], err = playbooks.Files.ReadFile(name)
		}
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return nil, nil, err
		}
		switch err := Create(path, files[name], 0o644); {
		case err == nil:
			written = append(written, name)
		case !errors.Is(err, fs.ErrExist):
			return nil, nil, err
		default:
			if there, err := os.ReadFile(path); err != nil || !bytes.Equal(there, files[name]) {
				kept = append(kept, name)
			}
		}
	}
	return written, kept, origin.Mark(dir)
}

// Create writes a file that does not exist yet.
func Create(path string, content []byte, mode fs.FileMode) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err != nil {
		// A half-written file would be kept by every later run.
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
