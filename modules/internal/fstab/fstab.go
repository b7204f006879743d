// Package fstab reads and edits the format of /etc/fstab and /proc/mounts.
package fstab

import (
	"path"
	"strings"
)

// Entry is one file system.
type Entry struct {
	Source, Path, Type, Options, Dump, Pass string
}

var (
	escape   = strings.NewReplacer(" ", `\040`, "\t", `\011`, "\n", `\012`, `\`, `\134`, "#", `\043`)
	unescape = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`, `\043`, "#")
)

// Parse reads one line. It reports false for a comment and for anything too short to be an entry.
func Parse(line string) (Entry, bool) {
	fields := [6]string{3: "defaults", 4: "0", 5: "0"}
	count := 0
	for word := range strings.FieldsFuncSeq(line, func(r rune) bool { return strings.ContainsRune(" \t\r\n", r) }) {
		if word[0] == '#' || count == len(fields) {
			break
		}
		fields[count] = unescape.Replace(word)
		count++
	}
	return Entry{fields[0], path.Clean(fields[1]), fields[2], fields[3], fields[4], fields[5]}, count >= 3
}

// String is the entry as a line, without its end.
func (e Entry) String() string {
	fields := []string{e.Source, e.Path, e.Type, e.Options, e.Dump, e.Pass}
	for i, field := range fields {
		fields[i] = escape.Replace(field)
	}
	return strings.Join(fields, " ")
}

// Entries lists the entries of a whole file.
func Entries(text string) []Entry {
	var entries []Entry
	for line := range strings.Lines(text) {
		if entry, ok := Parse(line); ok {
			entries = append(entries, entry)
		}
	}
	return entries
}

// At finds the last entry for a mount point. In /proc/mounts, that is the one on top.
func At(text, where string) (found Entry, ok bool) {
	for _, entry := range Entries(text) {
		if entry.Path == path.Clean(where) {
			found, ok = entry, true
		}
	}
	return found, ok
}

// Edit replaces the line of each entry, end included, with what edit returns. Other lines stay as they are.
func Edit(text string, edit func(entry Entry, line string) string) string {
	var edited strings.Builder
	for line := range strings.Lines(text) {
		if entry, ok := Parse(line); ok {
			line = edit(entry, line)
		}
		edited.WriteString(line)
	}
	return edited.String()
}
