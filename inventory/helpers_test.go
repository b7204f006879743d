package inventory

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// project unpacks a txtar archive into a new working folder. Files named *.sh become executable.
func project(t *testing.T, archive string) string {
	t.Helper()
	dir := must(filepath.EvalSymlinks(t.TempDir()))
	if err := txtar.Write(txtar.Parse([]byte(archive)), dir); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	for _, script := range must(filepath.Glob("*.sh")) {
		if err := os.Chmod(script, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func load(t *testing.T, sources ...string) *Inventory {
	t.Helper()
	inv, err := Load(sources...)
	if err != nil {
		t.Fatal(err)
	}
	return inv
}

func match(t *testing.T, inv *Inventory, pattern string) []string {
	t.Helper()
	hosts, _, err := inv.Match(pattern)
	if err != nil {
		t.Fatal(err)
	}
	return hosts
}
