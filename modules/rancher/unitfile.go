package rancher

import (
	"cmp"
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
			switch key, text, _ := strings.Cut(strings.ReplaceAll(line, "%%", "%"), "="); strings.TrimSpace(key) {
			case "ExecStart":
				l.command, l.commandFile = cmdline.SplitUnit(strings.TrimLeft(text, " \t-+!:")), file.path
			case "Environment":
				words := cmdline.SplitUnit(text)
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
		for name, value := range parseEnvironmentFile(file.content) {
			l.environment[name] = variable{value, file.path}
		}
	}
	l.command = l.expand(l.command)
	return l
}

var reference = regexp.MustCompile(`\$\$|\$\{[^}]*\}`)

// expand follows systemd: $NAME alone becomes words, and ${NAME} stays within its word.
func (l launch) expand(words []string) (expanded []string) {
	for _, word := range words {
		if name, ok := strings.CutPrefix(word, "$"); ok && strings.IndexAny(name, "{$") != 0 {
			expanded = append(expanded, cmdline.Split(l.environment[name].value)...)
			continue
		}
		expanded = append(expanded, reference.ReplaceAllStringFunc(word, func(found string) string {
			if found == "$$" {
				return "$"
			}
			return l.environment[found[2:len(found)-1]].value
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
