package rancher

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"example.com/runner/internal/cmdline"
	"example.com/runner/modules/internal/units"
)

// launch is how a unit starts k3s or RKE2.
type launch struct{ units.Launch }

var flagAliases = map[string]string{"c": "config", "t": "token", "s": "server", "d": "data-dir", "i": "node-ip", "o": "write-kubeconfig",
	"l": "log", "kube-controller-arg": "kube-controller-manager-arg", "kube-cloud-controller-arg": "kube-cloud-controller-manager-arg"}

// takesDashes reports whether a flag's value may look like a flag itself.
func takesDashes(key string) bool { return isComponentArg(key) || slices.Contains(secretKeys, key) }

// flags is the settings on the command line. They follow those of the files, so a list's add to these.
func (l launch) flags() source {
	words := slices.Clone(l.Command)
	if at := slices.IndexFunc(words, func(word string) bool { return word == "server" || word == "agent" }); at >= 0 {
		words = slices.Delete(words, at, at+1)
	}
	flags, seen := source{name: l.CommandFile}, map[string]bool{}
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
		if v := l.Environment[p.variable(suffix)]; v.Value != "" {
			sources = append(sources, source{v.File, []entry{{key: key, values: []string{v.Value}}}})
		}
	}
	return sources
}
