package backup

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"

	"filippo.io/age"

	"example.com/runner/internal/atomicfile"
	"example.com/runner/modules/internal/hostfs"
)

// Save writes a new file with mode 0600. The file gets its name only when its content has been
// read back as a restore would, and no plain text of an encrypted one ever has a name.
func (a Archive) Save(path string, recipients []age.Recipient) error {
	plain, err := hostfs.Spool()
	if err != nil {
		return err
	}
	defer plain.Close()
	if err := a.Write(plain); err != nil {
		return err
	}
	written := func() io.Reader { return io.NewSectionReader(plain, 0, math.MaxInt64) }
	scratch, err := hostfs.Spool()
	if err != nil {
		return err
	}
	defer scratch.Close()
	if _, err := Read(written(), nil, scratch); err != nil {
		return fmt.Errorf("verify the backup: %w", err)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if len(recipients) == 0 {
		if err := hideFromGit(filepath.Dir(path)); err != nil {
			return err
		}
	}
	return atomicfile.Replace(path, func(file *os.File) error {
		// Synced first, so that the check comes just before the rename.
		if err := errors.Join(encrypt(file, written(), recipients), file.Sync()); err != nil {
			return err
		}
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			return cmp.Or(err, fmt.Errorf("%s exists, and a backup is never overwritten", path))
		}
		return nil
	})
}

// hideFromGit keeps "git add" away from plain archives. A project's own .gitignore may not name their folder.
func hideFromGit(folder string) error {
	top, err := filepath.Abs(folder)
	if err != nil {
		return err
	}
	for ; !exists(filepath.Join(top, ".git")); top = filepath.Dir(top) {
		if top == filepath.Dir(top) {
			return nil
		}
	}
	if file := filepath.Join(folder, ".gitignore"); !exists(file) {
		return os.WriteFile(file, []byte("# These give full control of a cluster, and so do the hidden ones that are being written.\n/*Z.tar.gz\n/.*[0-9]\n"), 0o644)
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func encrypt(w io.Writer, plain io.Reader, recipients []age.Recipient) error {
	if len(recipients) == 0 {
		_, err := io.Copy(w, plain)
		return err
	}
	sealed, err := age.Encrypt(w, recipients...)
	if err != nil {
		return err
	}
	_, err = io.Copy(sealed, plain)
	return errors.Join(err, sealed.Close())
}
