// Package importer turns another tool's description of a cluster into an inventory.
package importer

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/runner/cmd/runner/internal/project"
	"example.com/runner/internal/diag"
	"example.com/runner/internal/report"
	"example.com/runner/internal/yamlfile"
	"example.com/runner/inventory"
)

// Result is an import that has not been written yet.
type Result struct {
	cluster *cluster
	// files has the inventory and what it refers to, by their paths in the project.
	files map[string]string
}

// Import reads RKE's cluster.yml or an inventory of k3s-ansible, with the group_vars and
// host_vars beside that and in playbookDir, if one is given.
func Import(source, playbookDir string, loader inventory.Loader) (Result, error) {
	c := newCluster(source)
	// What is no YAML file is left to the inventory's loader, which also explains a mistake.
	var warnings []string
	document, err := yamlfile.Reader{Vault: loader.Vault, Warn: func(text string) { warnings = append(warnings, text) }}.Load(source)
	if err == nil && isRKE(document) {
		c.notes = warnings
		err = c.readRKE(document)
	} else {
		err = c.readK3sAnsible(source, playbookDir, loader)
	}
	if err != nil {
		return Result{}, withoutSecrets(err)
	}
	r := Result{c, c.files}
	r.files[project.Inventory], err = c.render(loader.Vault)
	return r, err
}

var mentionsSecret = regexp.MustCompile(`(?i)token|pass|secret|key\b|auth\b`)

// withoutSecrets drops the cause of each error about a line that may hold a secret, since a cause can quote its line.
func withoutSecrets(err error) error {
	problems := diag.Split(err)
	for i, problem := range problems {
		pos, _ := diag.PosOf(problem)
		content, _ := os.ReadFile(pos.File) // an error without a place quotes no line
		if lines := strings.Split(string(content), "\n"); pos.Line > 0 && pos.Line <= len(lines) && mentionsSecret.MatchString(lines[pos.Line-1]) {
			problems[i] = diag.Hint(diag.Errorf(pos, "this line has a mistake; it may hold a secret, so it is not quoted"),
				"%s", cmp.Or(diag.HintOf(problem), "check its quotes"))
		}
	}
	return errors.Join(problems...)
}

// Write puts the files in dir, for their owner alone, or else none of them.
func (r Result) Write(dir string) (err error) {
	names := slices.Sorted(maps.Keys(r.files))
	for _, name := range names {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return diag.Hint(fmt.Errorf("%s exists, and is not overwritten", filepath.Join(dir, name)),
				"name another folder after the file to import, or move that file away")
		}
	}
	var written []string
	for _, name := range names {
		path := filepath.Join(dir, name)
		if err = os.MkdirAll(filepath.Dir(path), 0o755); err == nil {
			err = project.Create(path, []byte(r.files[name]), privateMode)
		}
		if err != nil {
			for _, path := range written {
				err = errors.Join(err, os.Remove(path))
			}
			return fmt.Errorf("write the import: %w", err)
		}
		written = append(written, path)
	}
	return nil
}

const privateMode fs.FileMode = 0o600

// Summary says what was written to dir, and what was not. It holds no value of a setting.
func (r Result) Summary(dir string) string {
	c := r.cluster
	var b strings.Builder
	fmt.Fprintf(&b, "Imported %s (servers: %d, agents: %d). These files may hold secrets, so only you can read them:\n", c.source, len(c.inRole(true)), len(c.inRole(false)))
	for _, name := range slices.Sorted(maps.Keys(r.files)) {
		fmt.Fprintf(&b, "  %s\n", filepath.Join(dir, name))
	}
	return report.Printable(b.String()) + "\n" + c.account()
}

// omission is a setting that the inventory does not have, and each place that sets it.
type omission struct {
	name, why string
	places    []diag.Pos
}

func (c *cluster) omit(pos diag.Pos, name, why string) {
	at := slices.IndexFunc(c.omitted, func(o omission) bool { return o.name == name && o.why == why })
	if at < 0 {
		at, c.omitted = len(c.omitted), append(c.omitted, omission{name: name, why: why})
	}
	if !slices.Contains(c.omitted[at].places, pos) {
		c.omitted[at].places = append(c.omitted[at].places, pos)
	}
}

func (c *cluster) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(c.notes, text) {
		c.notes = append(c.notes, text)
	}
}

func (o omission) String() string {
	var places []string
	for i, pos := range o.places {
		if pos.Column = 0; i > 0 && pos.File == o.places[i-1].File {
			places = append(places, strconv.Itoa(pos.Line))
		} else {
			places = append(places, pos.String())
		}
	}
	return fmt.Sprintf("%s: %s: %s", strings.Join(places, ","), o.name, o.why)
}

// account lists the omissions and the notes, one a line.
func (c *cluster) account() string {
	var b strings.Builder
	line := func(text string) { b.WriteString("  " + report.Printable(strings.ReplaceAll(text, "\n", " ")) + "\n") }
	if len(c.omitted) == 0 {
		b.WriteString("Every setting was carried over.\n")
	} else {
		b.WriteString("Not carried over:\n")
	}
	for _, o := range slices.SortedStableFunc(slices.Values(c.omitted), func(a, b omission) int {
		if a.places[0].File != b.places[0].File {
			return strings.Compare(a.places[0].File, b.places[0].File)
		}
		return a.places[0].Line - b.places[0].Line
	}) {
		line(o.String())
	}
	b.WriteString("\nNotes:\n")
	for _, text := range c.notes {
		line(text)
	}
	return b.String()
}
