package rancher

import (
	"os"
	"strings"
)

// launch is how a unit starts its program.
type launch struct {
	command []string
	// commandFile is the unit file or drop-in that has the last ExecStart.
	commandFile string
	environment map[string]variable
}

type variable struct{ value, file string }

// parseLaunch reads a unit, its drop-ins and then its environment files, which win.
func parseLaunch(unitFiles, environmentFiles []hostFile) launch {
	l := launch{environment: map[string]variable{}}
	for _, file := range unitFiles {
		for _, line := range logicalLines(file.content) {
			switch key, text, _ := strings.Cut(line, "="); strings.TrimSpace(key) {
			case "ExecStart":
				l.command, l.commandFile = splitWords(strings.TrimLeft(text, " \t-+!:")), file.path
			case "Environment":
				words := splitWords(text)
				if len(words) == 0 {
					clear(l.environment)
				}
				for _, word := range words {
					name, value, _ := strings.Cut(word, "=")
					l.environment[name] = variable{value, file.path}
				}
			}
		}
	}
	for _, file := range environmentFiles {
		for _, line := range logicalLines(file.content) {
			if name, value, assigns := strings.Cut(line, "="); assigns {
				l.environment[strings.TrimSpace(name)] = variable{unquote(strings.TrimSpace(value)), file.path}
			}
		}
	}
	l.command = l.expand(l.command)
	return l
}

// expand follows systemd: $NAME alone becomes words, and ${NAME} stays within its word.
func (l launch) expand(words []string) (expanded []string) {
	for _, word := range words {
		if name, ok := strings.CutPrefix(word, "$"); ok && !strings.ContainsAny(name, "{$") {
			expanded = append(expanded, splitWords(l.environment[name].value)...)
			continue
		}
		expanded = append(expanded, os.Expand(strings.ReplaceAll(word, "%%", "%"), func(name string) string {
			switch {
			case name == "$":
				return "$"
			case strings.Contains(word, "${"+name+"}"):
				return l.environment[name].value
			}
			return "$" + name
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
		if head, continues := strings.CutSuffix(line, `\`); continues {
			pending += head + " "
			continue
		}
		if line = pending + line; line != "" {
			lines = append(lines, line)
		}
		pending = ""
	}
	return lines
}

// unquote reads the value in an environment file, where single quotes keep a backslash.
func unquote(value string) string {
	if len(value) >= 2 && value[0] == '\'' && value[len(value)-1] == '\'' {
		return value[1 : len(value)-1]
	}
	return strings.Join(splitWords(value), " ")
}

func splitWords(text string) (words []string) {
	var word strings.Builder
	var quote rune
	inWord, escaped := false, false
	for _, r := range text + " " {
		switch {
		case escaped:
			word.WriteRune(r)
			escaped = false
		case r == '\\':
			inWord, escaped = true, true
		case quote != 0 && r == quote:
			quote = 0
		case quote == 0 && (r == '"' || r == '\''):
			inWord, quote = true, r
		case quote == 0 && (r == ' ' || r == '\t'):
			if inWord {
				words = append(words, word.String())
			}
			word.Reset()
			inWord = false
		default:
			word.WriteRune(r)
			inWord = true
		}
	}
	return words
}

var shortFlags = map[string]string{"c": "config", "t": "token", "s": "server", "d": "data-dir", "i": "node-ip", "o": "write-kubeconfig"}

// flags is the settings on the command line.
func (l launch) flags() source {
	flags, seen := source{name: l.commandFile}, map[string]bool{}
	for i := 1; i < len(l.command); i++ {
		if !strings.HasPrefix(l.command[i], "-") {
			continue
		}
		key, text, hasValue := strings.Cut(strings.TrimLeft(l.command[i], "-"), "=")
		if long := shortFlags[key]; long != "" {
			key = long
		}
		if !hasValue {
			text = "true"
			if next := l.command[i+1:]; len(next) > 0 && !strings.HasPrefix(next[0], "-") && next[0] != "server" && next[0] != "agent" {
				text = next[0]
				i++
			}
		}
		flags.entries = append(flags.entries, entry{key, []string{text}, seen[key]})
		seen[key] = true
	}
	return flags
}

// variables is the settings in the environment, one source for each.
func (l launch) variables(p product) (sources []source) {
	for _, key := range strings.Fields(`server token token-file agent-token node-name data-dir cluster-init datastore-endpoint resolv-conf selinux`) {
		suffix := strings.ToUpper(strings.ReplaceAll(key, "-", "_"))
		if key == "server" {
			suffix = "URL"
		}
		if v := l.environment[p.variable(suffix)]; v.value != "" {
			sources = append(sources, source{v.file, []entry{{key: key, values: []string{v.value}}}})
		}
	}
	return sources
}
