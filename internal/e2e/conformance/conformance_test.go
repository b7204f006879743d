// Package conformance compares the real program with what Ansible did. The script "run" records new cases.
package conformance

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/internal/value"
)

const defaultInventory = `cluster:
  children:
    servers: {hosts: {s1: , s2: , s3: }}
    agents: {hosts: {a1: , a2: , a3: , a4: , a5: }}
`

func TestCasesLeaveWhatAnsibleLeft(t *testing.T) {
	syscall.Umask(0o022)
	cases, err := filepath.Glob("../../../testdata/conformance/cases/*.txtar")
	if err != nil || len(cases) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	for _, path := range cases {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txtar"), func(t *testing.T) {
			t.Parallel()
			root, files := t.TempDir(), sections(t, path)
			want, out := files["expected"], filepath.Join(root, "out")
			delete(files, "expected")
			for name, content := range files {
				path := filepath.Join(root, name)
				if err := errors.Join(os.MkdirAll(out, 0o755), os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
					t.Fatal(err)
				}
			}
			// The args section is shell words.
			script := `exec "$0" play site.yaml ` + strings.Join(value.Lines(files["args"]), " ") + ` "$@"`
			command := exec.CommandContext(t.Context(), "sh", "-c", script, lab.Runner(t),
				"-e", fmt.Sprintf("out=%s ansible_connection=local runner_state_dir=%s/state", out, root))
			if !slices.Contains(strings.Fields(files["args"]), "-i") {
				command.Args = append(command.Args, "-i", "inventory.yaml")
			}
			command.Dir = root
			printed, _ := command.CombinedOutput() // the exit status is compared below
			if got := fmt.Sprintf("exit %d\n%s", command.ProcessState.ExitCode(), leftIn(t, out)); got != want {
				t.Errorf("got:\n%s\nwant:\n%s\nrunner printed:\n%s", got, want, printed)
			}
		})
	}
}

func sections(t *testing.T, path string) map[string]string {
	archive, err := txtar.ParseFile(path)
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{"inventory.yaml": defaultInventory}
	for _, file := range archive.Files {
		files[file.Name] = string(file.Data)
	}
	return files
}

func leftIn(t *testing.T, out string) string {
	var left strings.Builder
	err := filepath.WalkDir(out, func(path string, _ fs.DirEntry, err error) error {
		if info, missing := os.Stat(path); err != nil || missing != nil || !info.Mode().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		fmt.Fprintln(&left, ">", path[len(out)+1:])
		for _, line := range value.Lines(strings.ReplaceAll(string(content), out, "$OUT")) {
			fmt.Fprintln(&left, strings.ToValidUTF8(line, "\uFFFD"))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return left.String()
}
