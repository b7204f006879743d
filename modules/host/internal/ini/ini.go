// Package ini finds the sections of an INI file, so that one can be edited and the rest kept as it is.
package ini

import (
	"regexp"
	"slices"
	"strings"
)

// Section is a heading and the lines up to the next, each with its line end.
// The lines before the first heading are a section without name or heading.
type Section struct {
	Name, Heading string
	Lines         []string
}

// File is sections in order. The first has no name.
type File []Section

var heading = regexp.MustCompile(`^\s*\[\s*(.*?)\s*\]\s*(?:[#;].*)?\s*$`)

// Parse ends the last line if it lacks its end.
func Parse(text string) File {
	file := File{{}}
	for line := range strings.Lines(text) {
		line = strings.TrimSuffix(line, "\n") + "\n"
		if match := heading.FindStringSubmatch(strings.TrimPrefix(line, "\ufeff")); match != nil {
			file = append(file, Section{Name: match[1], Heading: line})
		} else {
			file[len(file)-1].Lines = append(file[len(file)-1].Lines, line)
		}
	}
	return file
}

// Index is the place of the first section with the name, or -1.
func (f File) Index(name string) int {
	return slices.IndexFunc(f, func(s Section) bool { return s.Name == name })
}

// Without leaves out every section with the name.
func (f File) Without(name string) File {
	return slices.DeleteFunc(slices.Clone(f), func(s Section) bool { return s.Name == name })
}

func (f File) String() string {
	var text strings.Builder
	for _, section := range f {
		text.WriteString(section.Heading + strings.Join(section.Lines, ""))
	}
	return text.String()
}

// IsRemark reports whether a line is blank or a comment.
func IsRemark(line string) bool {
	line = strings.TrimSpace(line)
	return line == "" || line[0] == '#' || line[0] == ';'
}
