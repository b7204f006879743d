package quorum

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"example.com/runner/modules/internal/cluster"
	"example.com/runner/modules/internal/units"
	"example.com/runner/runner"
)

type credentials struct{ authority, certificate, key string }

// layout is where a server keeps what the guard needs.
type layout struct {
	etcd, api credentials
	// localKubeconfig names this server's own API, not a balancer.
	localKubeconfig string
	// Each of these exists only on a server that has the thing.
	etcdSign, apiSign, sqlite string
	withoutAPI                bool
}

var kubeadmLayout = layout{
	etcd:            credentials{"/etc/kubernetes/pki/etcd/ca.crt", "/etc/kubernetes/pki/etcd/healthcheck-client.crt", "/etc/kubernetes/pki/etcd/healthcheck-client.key"},
	api:             credentials{"/etc/kubernetes/pki/ca.crt", "/etc/kubernetes/pki/apiserver-kubelet-client.crt", "/etc/kubernetes/pki/apiserver-kubelet-client.key"},
	localKubeconfig: "/etc/kubernetes/scheduler.conf",
	etcdSign:        "/etc/kubernetes/manifests/etcd.yaml", apiSign: "/etc/kubernetes/manifests/kube-apiserver.yaml",
}

func rancherLayout(dataDir string, withoutAPI bool) layout {
	in := func(file string) string { return path.Join(dataDir, "server", file) }
	return layout{
		etcd:            credentials{in("tls/etcd/server-ca.crt"), in("tls/etcd/client.crt"), in("tls/etcd/client.key")},
		api:             credentials{in("tls/server-ca.crt"), in("tls/client-admin.crt"), in("tls/client-admin.key")},
		localKubeconfig: in("cred/admin.kubeconfig"),
		etcdSign:        in("db/etcd/member"), apiSign: in("tls/client-admin.key"), sqlite: in("db/state.db"), withoutAPI: withoutAPI,
	}
}

// configScript prints a variable's lines in the environment files, then each configuration file after a NUL.
const configScript = `config=$1 variable=$2; shift 2
grep -hs "^$variable=" /dev/null "$@"
for file in "$config" "$config".d/*.[yY][aA][mM][lL] "$config".d/*.[yY][mM][lL]; do
	if [ -f "$file" ]; then printf '\0%s\n' "$file"; cat "$file" || exit; fi
done`

func findLayout(ctx context.Context, h runner.Reader, d cluster.Distribution, unit units.State) (layout, error) {
	if d == cluster.Kubeadm {
		return kubeadmLayout, nil
	}
	prefix := strings.ToUpper(string(d))
	config := cmp.Or(assigned(unit.Properties["Environment"], prefix+"_CONFIG_FILE"), flag(unit, "config", "c"), d.Layout().ConfigDir+"/config.yaml")
	command := runner.Command{Script: configScript, Args: []string{config, prefix + "_DATA_DIR"}}
	for line := range strings.Lines(unit.Properties["EnvironmentFiles"]) {
		file, _, _ := strings.Cut(line, " (ignore_errors=")
		command.Args = append(command.Args, file)
	}
	result, err := h.Read(ctx, command)
	if err == nil {
		err = runner.ExitError(command, result)
	}
	if err != nil {
		return layout{}, fmt.Errorf("read %s: %w", config, err)
	}
	return configuredLayout(d, unit, result.Stdout), nil
}

// configuredLayout follows upstream's order: the command line, then the last file, then the environment.
func configuredLayout(d cluster.Distribution, unit units.State, printed string) layout {
	var config struct {
		DataDir    string `yaml:"data-dir"`
		WithoutAPI bool   `yaml:"disable-apiserver"`
	}
	parts := strings.Split(printed, "\x00")
	for _, file := range slices.Sorted(slices.Values(parts[1:])) {
		_, text, _ := strings.Cut(file, "\n")
		// A broken file may be what the restart is for, and a wrong guess is caught by the missing certificates.
		_ = yaml.Unmarshal([]byte(text), &config)
	}
	fromEnvironment := assigned(unit.Properties["Environment"]+" "+parts[0], strings.ToUpper(string(d))+"_DATA_DIR")
	withoutAPI := config.WithoutAPI || slices.ContainsFunc(commandLine(unit), func(word string) bool {
		return word == "--disable-apiserver" || word == "--disable-apiserver=true"
	})
	return rancherLayout(cmp.Or(flag(unit, "data-dir", "d"), config.DataDir, fromEnvironment, d.Layout().DataDir), withoutAPI)
}

func commandLine(unit units.State) []string {
	_, line, _ := strings.Cut(unit.Properties["ExecStart"], "argv[]=")
	line, _, _ = strings.Cut(line, " ; ")
	return strings.Fields(line)
}

// flag is the last value that the unit's command gives the option.
func flag(unit units.State, names ...string) (value string) {
	words := commandLine(unit)
	for i, word := range words {
		name, attached, hasValue := strings.Cut(strings.TrimLeft(word, "-"), "=")
		switch {
		case word[0] != '-' || !slices.Contains(names, name):
		case hasValue:
			value = attached
		case i+1 < len(words):
			value = words[i+1]
		}
	}
	return value
}

// assigned is the last value that words such as NAME=value give the variable.
func assigned(text, variable string) (value string) {
	for word := range strings.FieldsSeq(text) {
		if rest, found := strings.CutPrefix(word, variable+"="); found {
			value = strings.Trim(rest, `"'`)
		}
	}
	return value
}
