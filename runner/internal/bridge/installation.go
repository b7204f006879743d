package bridge

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"example.com/runner/internal/diag"
)

// installation is the operator's ansible-core.
type installation struct {
	// dir is its Python package. Its parent holds the collections that came with it.
	dir     string
	python  string
	version string
}

const installAnsible = `install it on this machine, as with "pipx install --include-deps ansible", so that ansible-playbook is on the PATH`

var errNoAnsible = diag.Hint(errors.New("Ansible is not installed"), installAnsible) //nolint:staticcheck // a name

// findInstallation follows ansible-playbook on the PATH.
func findInstallation() (*installation, error) {
	program, err := playbookProgram()
	if err != nil {
		return nil, errNoAnsible
	}
	found := besideProgram(program)
	if found == nil {
		if found, err = askProgram(program); err != nil {
			return nil, err
		}
	}
	records, _ := filepath.Glob(filepath.Join(filepath.Dir(found.dir), "ansible_core-*-info")) // the pattern is valid
	for _, record := range records {
		found.version = versionNumber.FindString(filepath.Base(record))
	}
	return found, nil
}

var versionNumber = regexp.MustCompile(`\d+\.\d+\.\d+`)

func playbookProgram() (string, error) {
	program, err := exec.LookPath("ansible-playbook")
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(program)
}

// PlaybookPython is the Python that the first line of ansible-playbook names, or "". It starts no program.
func PlaybookPython() string {
	program, _ := playbookProgram()
	script, _ := os.ReadFile(program) // then there is no first line
	if words := shebang(script); len(words) > 0 && strings.HasPrefix(filepath.Base(words[0]), "python") {
		return words[0]
	}
	return ""
}

// besideProgram knows the usual layouts, and saves the half second that Ansible takes to start.
func besideProgram(program string) *installation {
	packages, _ := filepath.Glob(filepath.Join(filepath.Dir(filepath.Dir(program)), "lib", "python3*", "*-packages", "ansible", "modules"))
	dirs := map[string]bool{}
	found := &installation{python: PlaybookPython()}
	for _, modules := range packages {
		if dir, err := filepath.EvalSymlinks(filepath.Dir(modules)); err == nil {
			found.dir, dirs[dir] = dir, true
		}
	}
	if len(dirs) != 1 || found.python == "" {
		return nil
	}
	return found
}

var versionReport = regexp.MustCompile(`(?ms)ansible python module location = ([^\n]+).*^ *python version = [^\n]*\((/[^\n]+)\)$`)

// askProgram is for a wrapper, such as pyenv's or Nix's.
func askProgram(program string) (*installation, error) {
	command := exec.Command(program, "--version")
	output, err := command.CombinedOutput()
	m := versionReport.FindSubmatch(output)
	if err != nil || m == nil {
		return nil, diag.Hint(fmt.Errorf("%s --version does not say where Ansible is: %s", program, lastLine(string(output))),
			"repair that installation, or take it off the PATH")
	}
	return &installation{dir: string(m[1]), python: string(m[2])}, nil
}

// shebang is the interpreter and its arguments from a script's first line.
func shebang(script []byte) []string {
	line, _, _ := strings.Cut(string(script[:min(len(script), 1024)]), "\n")
	if rest, ok := strings.CutPrefix(strings.TrimPrefix(line, "\ufeff"), "#!"); ok {
		return strings.Fields(rest)
	}
	return nil
}

func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return text[strings.LastIndexByte(text, '\n')+1:]
}
