// Package hostname reads and sets a host's name.
package hostname

import (
	"strings"

	"example.com/runner/runner"
)

// File holds the name for the next boot.
const File = "/etc/hostname"

// Longest is the kernel's limit.
const Longest = 64

// Static is the name in File's text.
func Static(text string) string {
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			return line
		}
	}
	return ""
}

// Rename gives the running kernel a name.
func Rename(name string) runner.Command {
	return runner.Command{Script: `hostname "$1" 2>/dev/null || hostnamectl --transient set-hostname "$1"`, Args: []string{name}}
}
