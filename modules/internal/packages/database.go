// Package packages reads and changes what apt or dnf has installed.
package packages

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"example.com/runner/runner"
)

// Manager is the program that installs packages on a host.
type Manager string

// The managers that are supported. Yum takes dnf's arguments.
const (
	Apt Manager = "apt"
	Dnf Manager = "dnf"
	Yum Manager = "yum"
)

// Package is one entry of a host's package database.
type Package struct {
	Name, Arch, Version string
	// Status is dpkg's: installed, config-files, half-configured and so on.
	Status   string
	Provides []string
}

// Installed reports whether the package is complete and usable.
func (p Package) Installed() bool {
	return p.Status == "installed" || strings.HasPrefix(p.Status, "triggers-")
}

// Database is a host's packages. Manager is empty on a host with neither apt nor dnf.
type Database struct {
	Manager  Manager
	Packages []Package
}

// Debian can have dnf installed and Fedora apt, so a manager counts only if its database is in use.
const listScript = `if [ -s /var/lib/dpkg/status ] && command -v apt-get >/dev/null; then
	echo apt
	dpkg-query -W -f '${Package}\t${Architecture}\t${Version}\t${db:Status-Status}\t${Provides}\n'
elif command -v dnf >/dev/null || command -v yum >/dev/null; then
	if command -v dnf >/dev/null; then echo dnf; else echo yum; fi
	rpm -qa --nodigest --nosignature --qf '%{NAME}\t%{ARCH}\t%{EVR}\tinstalled\t[%{PROVIDENAME},]\n'
fi`

// List is the one command that reads the database, for a batch. Give its result to Parse.
func List() runner.Command { return runner.Command{Script: listScript} }

// Parse reads the result of List.
func Parse(result runner.Result) (Database, error) {
	if err := runner.ExitError(List(), result); err != nil {
		return Database{}, fmt.Errorf("list the installed packages: %w", err)
	}
	manager, rows, _ := strings.Cut(result.Stdout, "\n")
	db := Database{Manager: Manager(manager)}
	for row := range strings.Lines(rows) {
		fields := strings.Split(strings.TrimSuffix(row, "\n"), "\t")
		if len(fields) != 5 {
			return Database{}, fmt.Errorf("list the installed packages: cannot read the line %q", row)
		}
		p := Package{Name: fields[0], Arch: fields[1], Version: fields[2], Status: fields[3]}
		for provided := range strings.SplitSeq(fields[4], ",") {
			if words := strings.Fields(provided); len(words) > 0 {
				p.Provides = append(p.Provides, words[0])
			}
		}
		if p.Status != "not-installed" {
			db.Packages = append(db.Packages, p)
		}
	}
	return db, nil
}

// Read is List and Parse.
func Read(ctx context.Context, h runner.Reader) (Database, error) {
	result, err := h.Read(ctx, List())
	if err != nil {
		return Database{}, err
	}
	return Parse(result)
}

// ErrNoManager is the error for a host with neither apt nor dnf.
var ErrNoManager = errors.New("the host has neither apt nor dnf")

// Find lists the entries that a spec names, whatever their status. A spec is written as for the
// host's manager ("jq", "jq:arm64", "jq=1.6*", "jq-1.6", "jq.x86_64", "lib*") or as "jq>=1.6".
func (db Database) Find(spec string) []Package {
	wanted := ParseSpec(spec)
	var found []Package
	for _, p := range db.Packages {
		if wanted.allows(db.Manager, p.Version) && slices.ContainsFunc(db.spellings(p), func(s string) bool { return glob(wanted.Name, s) }) {
			found = append(found, p)
		}
	}
	return found
}

func (db Database) spellings(p Package) []string {
	if db.Manager == Apt {
		return []string{p.Name, p.Name + ":" + p.Arch}
	}
	_, versionRelease := cutEpoch(p.Version)
	version, _, _ := strings.Cut(versionRelease, "-")
	full := p.Name + "-" + versionRelease
	withEpoch := p.Name + "-" + p.Version
	return []string{p.Name, p.Name + "." + p.Arch, p.Name + "-" + version, full, full + "." + p.Arch, withEpoch, withEpoch + "." + p.Arch}
}

func glob(pattern, text string) bool {
	if !strings.ContainsAny(pattern, "*?[") {
		return pattern == text
	}
	matched, _ := path.Match(pattern, text) // a malformed pattern matches nothing
	return matched
}

// Has reports whether a package that the spec names is installed.
func (db Database) Has(spec string) bool {
	return slices.ContainsFunc(db.Find(spec), Package.Installed)
}

// Provides is like Has, but another package that provides the name will do, as containerd.io
// does for containerd.
func (db Database) Provides(spec string) bool {
	return db.Has(spec) || slices.ContainsFunc(db.Packages, func(p Package) bool {
		return p.Installed() && slices.Contains(p.Provides, spec)
	})
}

// Missing lists the specs that nothing provides.
func (db Database) Missing(specs ...string) []string {
	return slices.DeleteFunc(slices.Clone(specs), db.Provides)
}
