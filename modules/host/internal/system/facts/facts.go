// Package facts describes a host under the names that Ansible's facts have.
package facts

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/factname"
	"example.com/runner/runner"
)

// A collector is one subset of the facts.
type collector struct {
	// names select it in gather_subset.
	names   string
	minimal bool
	// files are shell patterns, all read by one grep. script prints sections, each begun by "part NAME".
	files, script string
	collect       func(r reading, facts *runner.Dict)
}

var collectors = []collector{
	platform, distribution, lsb, packageManager, serviceManager, security, user, environment, dateTime, dns, cmdline,
	chroot, hostKeys, load, systemd, local,
	hardware, storageNames, network, virtual,
}

// Ansible has these subsets too. Naming one is no error, and excluding one is common.
const subsetsWithoutFacts = "caps facter ohai system_capabilities system_capabilities_enforced"

// Subset is the collectors that a gather_subset selects.
type Subset struct {
	collectors []collector
	// Unsupported lists the subsets that were asked for and are not gathered here.
	Unsupported []string
}

// Select reads gather_subset. A subset asked for by name wins over any exclusion.
func Select(terms []string) (Subset, error) {
	var subset Subset
	known := strings.Fields("all min " + subsetsWithoutFacts)
	for _, c := range collectors {
		known = append(known, strings.Fields(c.names)...)
	}
	wanted, excluded := map[string]bool{}, map[string]bool{}
	for _, term := range terms {
		name, negated := strings.CutPrefix(strings.TrimSpace(term), "!")
		switch {
		case !slices.Contains(known, name):
			return subset, diag.Suggest(fmt.Errorf("gather_subset has no subset %q", name), name, known)
		case negated:
			excluded[name] = true
		case slices.Contains(strings.Fields(subsetsWithoutFacts), name):
			subset.Unsupported = append(subset.Unsupported, name)
			fallthrough
		default:
			wanted[name] = true
		}
	}
	all := wanted["all"] && !excluded["all"] || len(terms) == 0
	for _, c := range collectors {
		in := func(set map[string]bool) bool {
			return slices.ContainsFunc(strings.Fields(c.names), func(name string) bool { return set[name] })
		}
		if in(wanted) || !in(excluded) && (c.minimal && !excluded["min"] || !c.minimal && all) {
			subset.collectors = append(subset.collectors, c)
		}
	}
	return subset, nil
}

// Gather reads the host in one round trip. The facts' names have no "ansible_" prefix, but for
// ansible_local, which comes from the files in localFolder.
func (s Subset) Gather(ctx context.Context, h runner.Reader, localFolder string) (*runner.Dict, error) {
	var python string
	if _, err := h.Var("ansible_python_interpreter", &python); err != nil || !strings.HasPrefix(python, "/") || strings.Contains(python, " ") {
		python = "python3" // the variable may say "auto", or depend on these very facts
	}
	commands := []runner.Command{{Script: s.script(), Args: []string{python}}}
	if slices.ContainsFunc(s.collectors, func(c collector) bool { return c.names == local.names }) {
		commands = append(commands, readLocal(localFolder))
	}
	results, err := h.ReadAll(ctx, commands...)
	if err != nil {
		return nil, err
	}
	r := parseReading(results[0].Stdout)
	if _, complete := r["end"]; !complete {
		return nil, fmt.Errorf("gathering stopped early with exit status %d: %s", results[0].Exit, strings.TrimSpace(results[0].Stderr))
	}
	facts := s.collect(r)
	if len(results) > 1 {
		if err := runner.ExitError(commands[1], results[1]); err != nil {
			return nil, fmt.Errorf("read the local facts: %w", err)
		}
		facts.Set(factname.Local, parseLocal(results[1], h.Warn))
	}
	return facts, nil
}

func (s Subset) collect(r reading) *runner.Dict {
	facts := &runner.Dict{}
	for _, c := range s.collectors {
		c.collect(r, facts)
	}
	return facts
}

// Two NUL bytes begin a section: no file that we read has them, and "env -0" prints them singly.
func (s Subset) script() string {
	script := `python=$1; part() { printf '\000\000%s\n' "$1"; }; has() { command -v "$1" >/dev/null; }` + "\n"
	files := "/dev/null /dev/null" // so that grep always prints names
	for _, c := range s.collectors {
		script += c.script + "\n"
		files += " " + c.files
	}
	// A host with thousands of disks has more files than fit on one command line.
	return script + "part files; set -- " + files + `
if [ $# -lt 10000 ]; then grep -s '' "$@"; else printf '%s\000' "$@" | xargs -0 grep -s '' /dev/null; fi
part end`
}

// within puts a folder before each of the names.
func within(folder, names string) (patterns string) {
	for name := range strings.FieldsSeq(names) {
		patterns += " " + folder + "/" + name
	}
	return patterns
}

// reading has the text of each section by its name, and of each file by its path.
type reading map[string]string

func parseReading(output string) reading {
	r := reading{}
	for section := range strings.SplitSeq(output, "\x00\x00") {
		name, text, _ := strings.Cut(strings.TrimPrefix(section, "\x00"), "\n")
		r[name] = text
	}
	files := map[string][]string{}
	for line := range strings.Lines(r["files"]) {
		file, text, _ := strings.Cut(line, ":")
		files[file] = append(files[file], text)
	}
	for file, lines := range files {
		r[file] = strings.Join(lines, "")
	}
	return r
}

func (r reading) text(name string) string { return strings.TrimSpace(r[name]) }

// textOrNil is nil for a file that is missing or blank.
func (r reading) textOrNil(name string) any {
	if text := r.text(name); text != "" {
		return text
	}
	return nil
}

// matching lists the files whose paths fit a shell pattern, sorted.
func (r reading) matching(pattern string) (files []string) {
	for file := range r {
		if fits, _ := path.Match(pattern, file); fits {
			files = append(files, file)
		}
	}
	slices.Sort(files)
	return files
}

// rows splits each line that is not blank into words.
func (r reading) rows(name string) [][]string {
	var rows [][]string
	for line := range strings.Lines(r[name]) {
		if words := strings.Fields(line); len(words) > 0 {
			rows = append(rows, words)
		}
	}
	return rows
}

// pairs reads lines such as KEY="value" or "Key: value".
func (r reading) pairs(name, separator string) map[string]string {
	pairs := map[string]string{}
	for line := range strings.Lines(r[name]) {
		if key, text, ok := strings.Cut(line, separator); ok {
			pairs[strings.TrimSpace(key)] = strings.Trim(strings.TrimSpace(text), `"'`)
		}
	}
	return pairs
}

// number is 0 for anything that is not one.
func number(text string) int {
	n, _ := strconv.ParseInt(strings.TrimSpace(text), 0, 64)
	return int(n)
}

// after is the word that follows key, or "".
func after(words []string, key string) string {
	if i := slices.Index(words, key); i >= 0 && i+1 < len(words) {
		return words[i+1]
	}
	return ""
}

func set(facts *runner.Dict, pairs ...any) {
	for i := 0; i+1 < len(pairs); i += 2 {
		facts.Set(pairs[i], pairs[i+1])
	}
}
