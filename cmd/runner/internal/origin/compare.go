package origin

import (
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"gopkg.in/yaml.v3"
)

// File is the three texts of one path. Each is nil where there is no such file.
type File struct {
	Path                     string
	Local, Original, BuiltIn *string
	// Release is the one that Original came from.
	Release    string
	unmigrated bool
}

// State is how a project's file stands to its origin and to this release.
type State string

// The states.
const (
	Unchanged State = "unchanged"
	Edited    State = "edited"
	Deleted   State = "deleted here"
	New       State = "new in this release"
	Outdated  State = "changed by this release"
	Dropped   State = "dropped by this release"
	Orphaned  State = "edited, and dropped by this release"
	Mergeable State = "edited, and changed by this release"
	Conflict  State = "edited where this release changes it"
	Unknown   State = "different, and of unknown origin"
)

func same(a, b *string) bool { return a != nil && b != nil && *a == *b }

// State is the three-way comparison.
func (f File) State() State {
	switch {
	case same(f.Local, f.BuiltIn):
		return Unchanged
	case f.Local == nil && f.Original == nil:
		return New
	case f.Local == nil:
		return Deleted
	case f.Original == nil:
		return Unknown
	case same(f.Original, f.BuiltIn):
		return Edited
	case same(f.Local, f.Original) && f.BuiltIn == nil:
		return Dropped
	case same(f.Local, f.Original):
		return Outdated
	case f.BuiltIn == nil:
		return Orphaned
	}
	if _, clean := f.merge(); clean {
		return Mergeable
	}
	return Conflict
}

// merge joins changes that have an unchanged line between them, if that leaves valid YAML.
func (f File) merge() (merged string, clean bool) {
	mine, theirs := udiff.Lines(*f.Original, *f.Local), udiff.Lines(*f.Original, *f.BuiltIn)
	for _, a := range mine {
		for _, b := range theirs {
			// The library would put two insertions at one place after each other.
			if a != b && a.Start <= b.End && b.Start <= a.End {
				return "", false
			}
		}
	}
	edits, clean := udiff.Merge(mine, theirs)
	merged, err := udiff.Apply(*f.Original, edits)
	if err == nil && strings.HasSuffix(f.Path, ".yaml") {
		var document any
		err = yaml.Unmarshal([]byte(merged), &document) // both sides may have added one key
	}
	return merged, clean && err == nil
}

// Diff shows each side's changes to the original.
func (f File) Diff() string {
	unified := func(from string, before *string, to string, after *string) string {
		text := func(s *string) string {
			if s == nil {
				return ""
			}
			return *s
		}
		return udiff.Unified(from+"/"+f.Path, to+"/"+f.Path, text(before), text(after))
	}
	if f.State() == Unknown {
		return unified("built-in", f.BuiltIn, "yours", f.Local)
	}
	return unified("original", f.Original, "yours", f.Local) + unified("original", f.Original, "built-in", f.BuiltIn)
}

// Asset is a playbook, a role or an addon. Files that only the project has are not its concern.
type Asset struct {
	Name  string
	Files []File
}

// isPlaybook is false for roles and addons, which work without a copy in the project.
func (a Asset) isPlaybook() bool { return !strings.Contains(a.Name, "/") }

// Description is what a built-in addon says of itself.
func (a Asset) Description() string {
	var definition struct{ Description string }
	for _, f := range a.Files {
		if f.Path == a.Name+"/addon.yaml" && f.BuiltIn != nil {
			_ = yaml.Unmarshal([]byte(*f.BuiltIn), &definition) // the built-in ones are tested
		}
	}
	return definition.Description
}

// inProject reports whether the project has a copy.
func (a Asset) inProject() bool {
	return slices.ContainsFunc(a.Files, func(f File) bool { return f.Local != nil })
}

// Status sums up the states of its files.
func (a Asset) Status() string {
	if !a.inProject() && !a.isPlaybook() {
		return "built in"
	} else if !a.inProject() {
		return "not in the project"
	}
	has := func(states ...State) bool {
		return slices.ContainsFunc(a.Files, func(f File) bool { return slices.Contains(states, f.State()) })
	}
	edited, behind := has(Edited, Deleted, Orphaned, Mergeable), has(New, Outdated, Dropped, Orphaned, Mergeable)
	switch {
	case has(Conflict, Unknown):
		return "conflict"
	case edited && behind:
		return "edited, update available"
	case behind:
		return "update available"
	case edited:
		return "edited"
	}
	return "unchanged"
}
