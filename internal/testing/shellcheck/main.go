// Shellcheck runs ShellCheck on the shell that runner sends to hosts: the .sh files, and the scripts
// in Go constants. Run it at the top of the repository, with ShellCheck's path as its argument.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"go/token"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// excluded are the checks that do not fit these scripts, many of which are parts of a larger one.
var excluded = []string{
	"SC2154", // a variable is never assigned: the command or another part sets it
	"SC2034", // a variable is never used: another part reads it
	"SC2120", // a function is never given arguments: another part calls it
	"SC1090", // a sourced file cannot be followed: it is on the host
	"SC1007", // "name= other=" is how the scripts empty variables
	"SC2174", // "mkdir -p -m" sets the mode of the last folder only: that is the private one
	// "local", "test -O" and "test -G" are not POSIX, but dash, BusyBox and bash all have them.
	"SC3043", "SC3067", "SC3066",
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: shellcheck PATH_TO_SHELLCHECK")
	}
	scripts, err := collect(".")
	if err != nil {
		log.Fatal(err)
	}
	findings, err := check(os.Args[1], scripts)
	if err != nil {
		log.Fatal(err)
	}
	for _, finding := range findings {
		fmt.Println(finding)
	}
	if fmt.Printf("shellcheck: %d findings in %d scripts\n", len(findings), len(scripts)); len(findings) > 0 {
		os.Exit(1)
	}
}

// collect leaves out the tests and their harness, whose scripts no user's host runs.
func collect(root string) ([]script, error) {
	f := newFinder(root)
	err := fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || path == ".":
		case entry.IsDir() && (entry.Name()[0] == '.' || entry.Name() == "testdata" || slices.Contains([]string{"internal/testing", "internal/e2e"}, path)):
			return fs.SkipDir
		case filepath.Ext(path) == ".go":
			_, err = f.Import(module + filepath.Dir(path))
		case filepath.Ext(path) == ".sh":
			var text []byte
			text, err = os.ReadFile(filepath.Join(root, path))
			f.scripts = append(f.scripts, script{token.Position{Filename: path, Line: 1}, string(text)})
		}
		return err
	})
	return f.scripts, err
}

// check reports a faulty line once, however many scripts include it.
func check(shellcheck string, scripts []script) (findings []string, err error) {
	folder, err := os.MkdirTemp("", "shellcheck")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	command := exec.Command(shellcheck, "--shell=sh", "--severity=warning", "--format=json1", "--exclude="+strings.Join(excluded, ","))
	command.Dir, command.Stderr = folder, os.Stderr
	for i, s := range scripts {
		command.Args = append(command.Args, strconv.Itoa(i))
		if err := os.WriteFile(filepath.Join(folder, strconv.Itoa(i)), []byte(s.text), 0o600); err != nil {
			return nil, err
		}
	}
	out, failure := command.Output()
	var report struct {
		Comments []struct {
			File       int `json:",string"`
			Line, Code int
			Message    string
		}
	}
	if err := json.Unmarshal(out, &report); err != nil || failure != nil && len(report.Comments) == 0 {
		return nil, errors.Join(failure, err)
	}
	seen := map[string]bool{}
	for _, c := range report.Comments {
		s := scripts[c.File]
		lines := strings.Split(s.text, "\n")
		finding := fmt.Sprintf("SC%d %s\n\t%s", c.Code, c.Message, strings.TrimSpace(lines[min(c.Line, len(lines))-1]))
		if !seen[finding] {
			seen[finding] = true
			findings = append(findings, fmt.Sprintf("%s: line %d of the script: %s", s.pos, c.Line, finding))
		}
	}
	return findings, nil
}
