package origin

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/runner/internal/atomicfile"
)

type files = map[string]string

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dir string, builtIn files) *Project {
	t.Helper()
	p, err := Open(dir, Release{"test", builtIn})
	must(t, err)
	return p
}

// start ejects a release, and then makes the edits. An empty one deletes.
func start(t *testing.T, builtIn, edits files) string {
	dir := t.TempDir()
	p := open(t, dir, builtIn)
	_, err := p.Eject(p.Assets)
	must(t, err)
	for path, text := range edits {
		if text == "" {
			must(t, os.Remove(filepath.Join(dir, path)))
		} else {
			must(t, atomicfile.Write(filepath.Join(dir, path), []byte(text)))
		}
	}
	return dir
}

func update(t *testing.T, dir string, builtIn files, keepLocal bool) error {
	p := open(t, dir, builtIn)
	_, err := p.Update(p.Assets, keepLocal)
	return err
}

func want(t *testing.T, dir string, wanted files) {
	t.Helper()
	found := files{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || path == MarkerFile {
			return err
		}
		text, err := os.ReadFile(filepath.Join(dir, path))
		found[path] = string(text)
		return err
	}))
	if !maps.Equal(found, wanted) {
		t.Fatalf("found %q\nwant  %q", found, wanted)
	}
}

func TestEditsSurviveANewRelease(t *testing.T) {
	dir := start(t,
		files{"site.yaml": "a: 1\n", "addons/x/addon.yaml": "version: 1\nname: x\nsize: 1\n", "roles/r/edited": "1", "roles/r/deleted": "1", "roles/r/orphan": "1", "roles/old/a": "1", "reset.yaml": "a: 1\n"},
		files{"addons/x/addon.yaml": "version: 1\nname: x\nsize: 9\n", "roles/r/edited": "mine", "roles/r/deleted": "", "roles/r/orphan": "mine", "roles/r/own": "mine", "reset.yaml": ""})
	next := files{"site.yaml": "a: 2\n", "addons/x/addon.yaml": "version: 2\nname: x\nsize: 1\n", "roles/r/edited": "1", "roles/r/deleted": "2", "roles/r/new": "2",
		"fresh.yaml": "a: 2\n", "roles/fresh/a": "2", "addons/fresh/addon.yaml": "a: 2\n", "reset.yaml": "a: 2\n"}
	for range 2 {
		must(t, update(t, dir, next, false))
		want(t, dir, files{"site.yaml": "a: 2\n", "addons/x/addon.yaml": "version: 2\nname: x\nsize: 9\n", "roles/r/edited": "mine", "roles/r/orphan": "mine",
			"roles/r/own": "mine", "roles/r/new": "2", "fresh.yaml": "a: 2\n"})
	}
	if _, err := os.Stat(filepath.Join(dir, "roles/old")); err == nil {
		t.Error("an empty role is left")
	}
}

func TestAConflictWritesNothing(t *testing.T) {
	const original = "a: 1\nb: 1\nc: 1\n"
	for name, c := range map[string]struct{ mine, theirs string }{
		"one line":          {"a: 2\nb: 1\nc: 1\n", "a: 3\nb: 1\nc: 1\n"},
		"one place":         {original + "d: 1\n", original + "e: 1\n"},
		"one key, far away": {"d: 1\n" + original, original + "d: 2\n"},
	} {
		dir := start(t, files{"site.yaml": original, "other.yaml": "a: 1\n"}, files{"site.yaml": c.mine})
		next := files{"site.yaml": c.theirs, "other.yaml": "a: 2\n"}
		if err := update(t, dir, next, false); err == nil || !strings.Contains(err.Error(), "site.yaml is edited where") {
			t.Fatalf("%s: %v", name, err)
		}
		want(t, dir, files{"site.yaml": c.mine, "other.yaml": "a: 1\n"})
		must(t, update(t, dir, next, true))
		must(t, update(t, dir, next, false))
		want(t, dir, files{"site.yaml": c.mine, "other.yaml": "a: 2\n"})
	}
}

func TestWithoutASoundMarkerNothingIsOverwritten(t *testing.T) {
	for marker, wanted := range (files{"": "unknown origin", "{": "damaged", `{"format": 3, "files": {}}`: "not of format 1 to 2", `{"format": 1, "files": {"../x": {}}}`: "not in the project"}) {
		dir := start(t, files{"site.yaml": "a: 1\n"}, files{MarkerFile: marker})
		p, err := Open(dir, Release{"test", files{"site.yaml": "a: 2\n"}})
		if err == nil {
			_, err = p.Update(p.Assets, false)
		}
		if want(t, dir, files{"site.yaml": "a: 1\n"}); err == nil || !strings.Contains(err.Error(), wanted) {
			t.Errorf("%q: %v", marker, err)
		}
	}
}

func TestAMergeHasBothSidesChanges(t *testing.T) {
	r, merges := rand.New(rand.NewPCG(7, 8)), 0
	for range 3000 {
		var original, mine, theirs, both strings.Builder
		clash := false
		for i := range 1 + r.IntN(12) {
			line := fmt.Sprintf("line %d\n", i)
			edit := func(side string) string {
				return []string{"", side + line, line + side + line, line}[min(r.IntN(20), 3)]
			}
			a, b := edit("my "), edit("their ")
			original.WriteString(line)
			mine.WriteString(a)
			theirs.WriteString(b)
			if clash = clash || a != line && b != line && a != b; a == line {
				a = b
			}
			both.WriteString(a)
		}
		f := File{Path: "text", Original: new(original.String()), Local: new(mine.String()), BuiltIn: new(theirs.String())}
		if f.State() != Mergeable {
			continue
		}
		merges++
		if merged, _ := f.merge(); !clash && merged != both.String() {
			t.Fatalf("%q and %q gave %q", *f.Local, *f.BuiltIn, merged)
		} else if strings.Count(merged, "my ") != strings.Count(*f.Local, "my ") || strings.Count(merged, "their ") != strings.Count(*f.BuiltIn, "their ") {
			t.Fatalf("%q and %q lost a line: %q", *f.Local, *f.BuiltIn, merged)
		}
	}
	if merges < 300 {
		t.Errorf("only %d merges", merges)
	}
}
