package main

import (
	"os"
	"slices"
	"testing"
	"testing/fstest"
)

func TestScriptsAreFoundWhereverGoHoldsThem(t *testing.T) {
	root := t.TempDir()
	err := os.CopyFS(root, fstest.MapFS{
		"b/b.go": {Data: []byte(`package b; const Prelude = "prelude; "`)},
		"a/a.go": {Data: []byte(`package a
import ("example.com/runner/b"; "elsewhere/runner")
const namedScript, prose, tail = "named", "no shell", "tail"
func f(h runner.Reader, more string) {
	h.Read(runner.Command{Script: b.Prelude + "field"})
	h.Output("sh", "-c", "argument", prose)
	h.Read(hostfs.Script(more+tail+more, nil))
}`)},
		"a/a_test.go":     {Data: []byte(`package a; const testScript = "test"`)},
		"a/file.sh":       {Data: []byte("file")},
		"a/testdata/x.sh": {Data: []byte("data")},
	})
	if err != nil {
		t.Fatal(err)
	}
	scripts, err := collect(root)
	var got []string
	for _, s := range scripts {
		got = append(got, s.text)
	}
	if want := []string{"named", "prelude; field", "argument", "tail0", "file"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}
