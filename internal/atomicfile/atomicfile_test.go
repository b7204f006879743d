package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func TestModesLinksAndFailures(t *testing.T) {
	dir := t.TempDir()
	file, link := filepath.Join(dir, "new", "file"), filepath.Join(dir, "link")
	want := func(err error, content string, mode fs.FileMode) {
		t.Helper()
		data, readErr := os.ReadFile(file)
		info, statErr := os.Stat(file)
		entries, listErr := os.ReadDir(filepath.Dir(file))
		if err = errors.Join(err, readErr, statErr, listErr); err != nil {
			t.Fatal(err)
		}
		if string(data) != content || info.Mode() != mode || len(entries) != 1 {
			t.Fatalf("got %q with mode %v among %v", data, info.Mode(), entries)
		}
	}
	want(errors.Join(Write(file, []byte("a")), os.Symlink(file, link)), "a", 0o644)
	want(errors.Join(os.Chmod(file, 0o750), Write(link, []byte("b"))), "b", 0o750)
	want(WritePrivate(link, []byte("c")), "c", 0o600)
	want(Replace(link, func(*os.File) error { return nil }), "c", 0o600)
	failure := errors.New("failure")
	if err := Replace(file, func(*os.File) error { return failure }); !errors.Is(err, failure) {
		t.Errorf("got %v", err)
	}
	want(nil, "c", 0o600)
}
