package lifecycle_test

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	"example.com/runner/internal/testing/lab"
)

func TestTheStoredFormatsNameEveryLabelAndAnnotation(t *testing.T) {
	project, keys, seen := os.DirFS(lab.Root()), regexp.MustCompile(`"(runner/[a-z-]+)"`), 0
	formats, err := fs.ReadFile(project, "docs/formats.md")
	if err != nil {
		t.Fatal(err)
	}
	err = fs.WalkDir(project, "modules", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := fs.ReadFile(project, path)
		for _, key := range keys.FindAllStringSubmatch(string(source), -1) {
			if seen++; !strings.Contains(string(formats), "`"+key[1]) {
				t.Errorf("%s stores %s, which the table of stored formats lacks", path, key[1])
			}
		}
		return err
	})
	if err != nil || seen == 0 {
		t.Errorf("found %d keys: %v", seen, err)
	}
}
