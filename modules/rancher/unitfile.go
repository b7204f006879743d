package rancher

import (
	"cmp"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/runner/internal/cmdline"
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
				l.command, l.commandFile = cmdline.Split(strings.TrimLeft(text, " \t-+!:")), file.path
			case "Environment":
				words := cmdline.Split(text)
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
			expanded = append(expanded, cmdline.Split(l.environment[name].value)...)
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

var escape = regexp.MustCompile(`\\(.)`)

// unquote reads the value in an environment file. Single quotes keep a backslash, and a quote further in is text.
func unquote(value string) string {
	switch {
	case len(value) >= 2 && value[0] == '\'' && value[len(value)-1] == '\'':
		return value[1 : len(value)-1]
	case !strings.HasPrefix(value, `"`):
		return escape.ReplaceAllString(value, "$1")
	}
	return strings.Join(cmdline.Split(value), " ")
}

var flagAliases = map[string]string{"c": "config", "t": "token", "s": "server", "d": "data-dir", "i": "node-ip", "o": "write-kubeconfig",
	"l": "log", "kube-controller-arg": "kube-controller-manager-arg", "kube-cloud-controller-arg": "kube-cloud-controller-manager-arg"}

// takesDashes reports whether a flag's value may look like a flag itself.
func takesDashes(key string) bool { return isComponentArg(key) || slices.Contains(secretKeys, key) }

// flags is the settings on the command line. They follow those of the files, so a list's add to these.
func (l launch) flags() source {
	words := slices.Clone(l.command)
	if at := slices.IndexFunc(words, func(word string) bool { return word == "server" || word == "agent" }); at >= 0 {
		words = slices.Delete(words, at, at+1)
	}
	flags, seen := source{name: l.commandFile}, map[string]bool{}
	given, _ := cmdline.Flags(words, takesDashes)
	for _, flag := range given {
		key := cmp.Or(flagAliases[flag.Name], flag.Name)
		if _, err := strconv.ParseBool(flag.Value); err != nil && slices.Contains(switchKeys, key) {
			flag.Value = "true"
		}
		flags.entries = append(flags.entries, entry{key, []string{flag.Value}, seen[key] || isList(key)})
		seen[key] = true
	}
	return flags
}

var (
	variableKeys = strings.Fields(`server token token-file agent-token agent-token-file node-name data-dir cluster-init resolv-conf selinux
		debug lb-server-port datastore-endpoint datastore-cafile datastore-certfile datastore-keyfile write-kubeconfig write-kubeconfig-mode`)
	oddVariables = map[string]string{"server": "URL", "write-kubeconfig": "KUBECONFIG_OUTPUT", "write-kubeconfig-mode": "KUBECONFIG_MODE"}
)

// variables is the settings in the environment, one source for each.
func (l launch) variables(p product) (sources []source) {
	for _, key := range variableKeys {
		suffix := cmp.Or(oddVariables[key], strings.ToUpper(strings.ReplaceAll(key, "-", "_")))
		if v := l.environment[p.variable(suffix)]; v.value != "" {
			sources = append(sources, source{v.file, []entry{{key: key, values: []string{v.value}}}})
		}
	}
	return sources
}
