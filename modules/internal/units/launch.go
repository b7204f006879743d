package units

import (
	"regexp"
	"strings"

	"example.com/runner/internal/cmdline"
)

// Launch is how a unit starts its program.
type Launch struct {
	Command []string
	// CommandFile is the unit file or drop-in that has the last ExecStart.
	CommandFile string
	Environment map[string]Variable
}

// Variable is a value, and the file that sets it.
type Variable struct{ Value, File string }

// File is a unit, a drop-in or an environment file.
type File struct{ Path, Content string }

// ParseLaunch reads a unit, its drop-ins and then its environment files, which win.
func ParseLaunch(unitFiles, environmentFiles []File) Launch {
	l := Launch{Environment: map[string]Variable{}}
	for _, file := range unitFiles {
		for _, line := range logicalLines(file.Content) {
			switch key, text, _ := strings.Cut(strings.ReplaceAll(line, "%%", "%"), "="); strings.TrimSpace(key) {
			case "ExecStart":
				l.Command, l.CommandFile = cmdline.SplitUnit(strings.TrimLeft(text, " \t-+!:")), file.Path
			case "Environment":
				words := cmdline.SplitUnit(text)
				if len(words) == 0 {
					clear(l.Environment)
				}
				for _, word := range words {
					name, value, _ := strings.Cut(word, "=")
					l.Environment[name] = Variable{value, file.Path}
				}
			}
		}
	}
	for _, file := range environmentFiles {
		for name, value := range parseEnvironmentFile(file.Content) {
			l.Environment[name] = Variable{value, file.Path}
		}
	}
	l.Command = l.expand(l.Command)
	return l
}

var reference = regexp.MustCompile(`\$\$|\$\{[^}]*\}`)

// expand follows systemd: $NAME alone becomes words, and ${NAME} stays within its word.
func (l Launch) expand(words []string) (expanded []string) {
	for _, word := range words {
		if name, ok := strings.CutPrefix(word, "$"); ok && strings.IndexAny(name, "{$") != 0 {
			expanded = append(expanded, cmdline.Split(l.Environment[name].Value)...)
			continue
		}
		expanded = append(expanded, reference.ReplaceAllStringFunc(word, func(found string) string {
			if found == "$$" {
				return "$"
			}
			return l.Environment[found[2:len(found)-1]].Value
		}))
	}
	return expanded
}

func logicalLines(content string) (lines []string) {
	pending := ""
	for line := range strings.Lines(content + "\n\n") {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "#") || strings.HasPrefix(line, ";") {
			continue
		}
		if backslashes := len(line) - len(strings.TrimRight(line, `\`)); backslashes%2 == 1 {
			pending += line[:len(line)-1] + " "
			continue
		}
		if line = pending + line; line != "" {
			lines = append(lines, line)
		}
		pending = ""
	}
	return lines
}
