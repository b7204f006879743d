package bridge

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/runner/internal/transport"
	"example.com/runner/internal/value"
)

func randomText(r *rand.Rand) string {
	pieces := []string{"a", " ", "\n", "'", `"`, "{", "}", "$(x)", "`", `\`, "é", "=", "{\n", "pairs", "*"}
	var text string
	for range r.IntN(6) {
		text += pieces[r.IntN(len(pieces))]
	}
	return text
}

func randomValue(r *rand.Rand, depth int, key func() any) any {
	switch kind := r.IntN(5 + 2*min(depth, 1)); kind {
	case 5:
		items := []any{}
		for range r.IntN(3) {
			items = append(items, randomValue(r, depth-1, key))
		}
		return items
	case 6:
		d := &value.Dict{}
		for range r.IntN(3) {
			d.Set(key(), randomValue(r, depth-1, key))
		}
		return d
	default:
		return []any{nil, r.IntN(2) == 0, r.IntN(99) - 9, r.Float64(), randomText(r)}[kind]
	}
}

func TestAResultIsFoundAmongOtherOutput(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		v := randomValue(r, 3, func() any { return randomText(r) })
		printed, _ := value.NewDict("changed", true, "v", v).MarshalJSON()
		before := strings.ReplaceAll("x"+randomText(r), "\n", "\nx") + "\n"
		result := readResult(transport.Result{Stdout: before + string(printed) + randomText(r)})
		if got, _ := result.Values.Get("v"); !result.Changed || result.Failure != nil || value.Repr(got) != value.Repr(v) {
			t.Fatalf("%s was read as %s: %v", printed, value.Repr(got), result.Failure)
		}
		cut := readResult(transport.Result{Stdout: before + string(printed[:r.IntN(len(printed))])})
		if cut.Failure == nil || cut.Changed {
			t.Fatalf("a part of %s passed for a result", printed)
		}
	}
}

func TestWhatCountsAsFailure(t *testing.T) {
	for output, failure := range map[string]string{
		`{}`:                              "",
		`{"rc": 0}`:                       "",
		`{"rc": "0", "failed": "false"}`:  "",
		`{"rc": 1, "failed": false}`:      "",
		`{"rc": 1}`:                       "the module failed and gave no message",
		`{"failed": "true", "msg": "no"}`: "no",
		`{"failed": 1, "msg": "a", "stderr": "b"}`: "a: b",
		`{"a": 1}{"failed": true}`:                 "the module ended with status 0 and gave no result: it printed more than one JSON object",
		`{"password": NaN}`:                        "the module ended with status 0 and gave no result: what it printed is not valid JSON",
		`[1]`:                                      "the module ended with status 0 and gave no result: [1]",
		``:                                         "the module ended with status 0 and gave no result",
	} {
		got := ""
		if err := readResult(transport.Result{Stdout: output}).Failure; err != nil {
			got = err.Error()
		}
		if got != failure {
			t.Errorf("%s: got %q, want %q", output, got, failure)
		}
	}
}

func TestValuesCrossToPluginsUnchanged(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		v := randomValue(r, 3, func() any { return []any{randomText(r), r.IntN(3), nil}[r.IntN(3)] })
		line, _ := value.NewDict("v", toWire(v)).MarshalJSON()
		parsed, err := value.ParseJSON(line)
		if err != nil {
			t.Fatal(err)
		}
		if wire, _ := parsed.(*value.Dict).Get("v"); value.Repr(fromWire(wire)) != value.Repr(v) {
			t.Fatalf("%s changed on its way as %s", value.Repr(v), line)
		}
	}
}

func TestAShellReadsAssignmentsBack(t *testing.T) {
	r, args, want := rand.New(rand.NewPCG(5, 6)), &value.Dict{}, ""
	script := "\nprintf '%s|'"
	for i := range 200 {
		text := randomText(r)
		args.Set(fmt.Sprint("a", i), text)
		script, want = script+fmt.Sprintf(` "$a%d"`, i), want+text+"|"
	}
	text, err := assignments(args)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := exec.Command("sh", "-c", string(text)+script).Output(); err != nil || string(got) != want {
		t.Errorf("got %q, want %q: %v", got, want, err)
	}
	if _, err := assignments(value.NewDict("a;b", 1)); err == nil {
		t.Error("a name that is no variable's was written")
	}
}

func TestLibrary(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{
		"plain": "#!/bin/sh\n", "plain.yml": "", "plain~": "", "deep/er/nested.rb": "#!/usr/bin/env ruby -w\n# WANT_JSON\n",
		"both.pl": "#!/usr/bin/perl\n", "both.py": "\ufeff#!/usr/bin/python3.11 -u\r\n", "only.md": "",
		"windows.sh": "#!/bin/sh\r\n", "bare.sh": "echo\n", "compiled": "\x7fELF\x00",
	} {
		path := filepath.Join(dir, "library", name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink(".", filepath.Join(dir, "library", "circle")); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", "")
	catalog := &Catalog{}
	catalog.AddFolder(dir)
	for name, want := range map[string]string{
		"plain": "plain sh", "ansible.legacy.plain": "plain sh", "nested": "nested.rb ruby", "both": "both.py python", "compiled": "compiled ",
		"windows": "Windows line ends", "bare": "names no interpreter", "only": "unknown module", "../library/plain": "unknown module",
		"ansible.builtin.plain": "unknown module",
	} {
		m, err := catalog.Module(name, Site{})
		if err != nil && !strings.Contains(err.Error(), want) || err == nil && filepath.Base(m.Path)+" "+m.Language() != want {
			t.Errorf("%s: got %+v and %v, want %q", name, m, err, want)
		}
	}
}

func TestPythonModulesAreKnownByTheirImports(t *testing.T) {
	for source, want := range map[string]bool{
		"from ansible.module_utils.basic import *":                          true,
		"try:\n    import ansible.module_utils.basic":                       true,
		"from ansible import module_utils":                                  true,
		"from ..module_utils.x import y":                                    true,
		"from ...plugins.module_utils import y":                             true,
		"from ansible_collections.a.b.plugins.module_utils.c import d":      true,
		"from ansible_collections.a.b.plugins import module_utils":          true,
		"#!/bin/sh\n# unlike from ansible.module_utils, this needs nothing": false,
	} {
		if got := styleOf([]byte(source)) == pythonModule; got != want {
			t.Errorf("%q: got %v", source, got)
		}
	}
}

func TestDocumentationInAnyOfItsForms(t *testing.T) {
	docs := readBlock([]byte("DOCUMENTATION = \"\"\"\r\noptions:\r\n  a: {aliases: b, choices: {x: Why., 1: [How.]}}\r\n  c:\r\n\"\"\"\r\n"), "DOCUMENTATION")
	if names := slices.Sorted(slices.Values(docs.Names())); !docs.complete || fmt.Sprint(names, docs.Options["a"].Choices) != "[a b c] [x 1]" {
		t.Errorf("got %+v", docs)
	}
	for _, source := range []string{"", "DOCUMENTATION = '''\noptions: [\n'''", "DOCUMENTATION = ''"} {
		if readBlock([]byte(source), "DOCUMENTATION").complete {
			t.Errorf("%q passed for complete", source)
		}
	}
}
