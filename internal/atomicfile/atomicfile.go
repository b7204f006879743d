// Package atomicfile replaces files on the operator's machine in one step.
package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"
)

// Write keeps the file's mode, and writes through a link. A new file and its folders are readable by all.
func Write(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	path = target(path)
	return renameio.WriteFile(path, content, 0o644, renameio.IgnoreUmask(), beside(path))
}

// WritePrivate keeps the file's owner, and writes through a link. Nobody else can ever read the content.
func WritePrivate(path string, content []byte) error {
	path = target(path)
	info, err := os.Stat(path)
	switch {
	case err == nil && !info.Mode().IsRegular():
		return os.WriteFile(path, content, 0o600) // such as /dev/stdout
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	}
	return Replace(path, func(file *os.File) error {
		if info != nil {
			owner := info.Sys().(*syscall.Stat_t)
			_ = file.Chown(int(owner.Uid), int(owner.Gid)) // only root can, and only root needs to
		}
		_, err := file.Write(content)
		return err
	})
}

// Replace puts a private file at path, in place of any file or link, once fill has succeeded.
func Replace(path string, fill func(*os.File) error) error {
	pending, err := renameio.NewPendingFile(path, renameio.WithStaticPermissions(0o600), beside(path))
	if err != nil {
		return err
	}
	if err = fill(pending.File); err == nil {
		err = pending.CloseAtomicallyReplace()
	}
	return errors.Join(err, pending.Cleanup())
}

// beside keeps the new file out of /tmp, whose group and security label it would bring along.
func beside(path string) renameio.Option { return renameio.WithTempDir(filepath.Dir(path)) }

func target(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}
