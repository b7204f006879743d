// Package ini reads INI files as Python's configparser does, and remembers where each key was.
package ini

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"example.com/runner/internal/diag"
)

// Shared is the section whose keys every other section has too.
const Shared = "DEFAULT"

// Entry is one key.
type Entry struct {
	Section, Key, Value string
	Pos                 diag.Pos
}

// Options are the ways in which files differ.
type Options struct {
	InlineComments bool // " ;" ends a line
	CaseSensitive  bool
	BareKeys       bool   // a key needs no value
	FirstSection   string // of the keys before any header; without it they are an error
}

// File is the sections, and the keys in order.
type File struct {
	Sections []string
	Entries  []Entry
}

var inlineComment = regexp.MustCompile(`\s;.*`)

// Parse never quotes a line in an error, since it may hold a password.
func Parse(name, text string, options Options) (File, error) {
	var file File
	var problems []error
	section, openIndent, blanks := options.FirstSection, -1, 0 // openIndent is that of a key whose value may go on
	if section != "" {
		file.Sections = []string{section}
	}
	seen := map[[2]string]bool{}
	for i, raw := range strings.Split(text, "\n") {
		line, indent := strings.TrimSpace(raw), len(raw)-len(strings.TrimLeft(raw, " \t"))
		if options.InlineComments {
			line = strings.TrimSpace(inlineComment.ReplaceAllString(line, ""))
		}
		pos := diag.Pos{File: name, Line: i + 1, Column: indent + 1}
		split := strings.IndexAny(line, "=:")
		switch {
		case line == "":
			blanks++
			continue
		case line[0] == '#' || line[0] == ';':
			continue
		case openIndent >= 0 && indent > openIndent:
			file.Entries[len(file.Entries)-1].Value += strings.Repeat("\n", blanks+1) + line
		case line[0] == '[' && strings.LastIndexByte(line, ']') > 1:
			section, openIndent = line[1:strings.LastIndexByte(line, ']')], -1
			if slices.Contains(file.Sections, section) && section != Shared {
				problems = append(problems, diag.Errorf(pos, "the section [%s] is repeated", section))
			}
			file.Sections = append(file.Sections, section)
		case section == "":
			return File{}, diag.Hint(diag.Errorf(pos, "this line is in no section"), "put a header such as [defaults] above it")
		case split == 0 || split < 0 && !options.BareKeys:
			problems = append(problems, diag.Errorf(pos, "expected \"key = value\""))
		default:
			entry := Entry{Section: section, Key: line, Pos: pos}
			if split > 0 {
				entry.Key, entry.Value = strings.TrimSpace(line[:split]), strings.TrimSpace(line[split+1:])
			}
			if !options.CaseSensitive {
				entry.Key = strings.ToLower(entry.Key)
			}
			if seen[[2]string{section, entry.Key}] {
				problems = append(problems, diag.Errorf(pos, "the key %s is repeated", entry.Key))
			}
			seen[[2]string{section, entry.Key}], file.Entries, openIndent = true, append(file.Entries, entry), indent
		}
		blanks = 0
	}
	return file, errors.Join(problems...)
}

// Get finds a section's own key, or else a shared one.
func (f File) Get(section, key string) (Entry, bool) {
	for _, from := range []string{section, Shared} {
		i := slices.IndexFunc(f.Entries, func(e Entry) bool { return e.Section == from && e.Key == key })
		if i >= 0 && slices.Contains(f.Sections, section) {
			return f.Entries[i], true
		}
	}
	return Entry{}, false
}
