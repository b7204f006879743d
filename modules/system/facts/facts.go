// Package facts describes a host under the names that Ansible's facts have.
package facts

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/runner/internal/diag"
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
	hardware, network, virtual,
}

// Ansible has these subsets too. Naming one is no error, and excluding one is common.
const subsetsWithoutFacts = "caps chroot devices facter fibre_channel_wwn is_chroot iscsi loadavg local nvme ohai " +
	"ssh_host_key_dsa_public ssh_host_key_ecdsa_public ssh_host_key_ed25519_public ssh_host_key_rsa_public " +
	"ssh_host_pub_keys ssh_pub_keys system_capabilities system_capabilities_enforced systemd"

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

// Gather reads the host in one round trip. The facts' names have no "ansible_" prefix.
func (s Subset) Gather(ctx context.Context, h runner.Reader) (*runner.Dict, error) {
	result, err := h.Read(ctx, runner.Command{Script: s.script()})
	if err != nil {
		return nil, err
	}
	r := parseReading(result.Stdout)
	if _, complete := r["end"]; !complete {
		return nil, fmt.Errorf("gathering stopped early with exit status %d: %s", result.Exit, strings.TrimSpace(result.Stderr))
	}
	return s.collect(r), nil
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
	script := `part() { printf '\000\000%s\n' "$1"; }; has() { command -v "$1" >/dev/null; }` + "\n"
	files := "/dev/null /dev/null" // so that grep always prints names
	for _, c := range s.collectors {
		script += c.script + "\n"
		files += " " + c.files
	}
	return script + "part files; grep -s '' " + files + "\npart end"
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
