package quorum

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"example.com/runner/internal/cmdline"
	"example.com/runner/modules/cluster/internal/cluster"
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
	// unread is why a configuration file was left out. The guard goes on without it, since the file may be
	// what a restart is for, and a wrong guess is caught by the missing certificates.
	unread error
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

// configScript prints each configuration file after a NUL.
const configScript = `for file in "$1" "$1".d/* "$1".d/.[!.]*; do
	case $file in "$1" | *.[yY][aA][mM][lL] | *.[yY][mM][lL]) ;; *) continue ;; esac
	if [ -f "$file" ]; then printf '\0%s\n' "$file"; cat "$file" || exit; fi
done`

func findLayout(ctx context.Context, h runner.Reader, d cluster.Distribution, unit units.State) (layout, error) {
	if d == cluster.Kubeadm {
		return kubeadmLayout, nil
	}
	launch, err := units.ReadLaunch(ctx, h, unit)
	if err != nil {
		return layout{}, err
	}
	config := cmp.Or(variable(d, launch, "CONFIG_FILE"), flag(launch, "config", "c"), d.Layout().ConfigDir+"/config.yaml")
	command := runner.Command{Script: configScript, Args: []string{config}}
	result, err := h.Read(ctx, command)
	if err == nil {
		err = runner.ExitError(command, result)
	}
	if err != nil {
		return layout{}, fmt.Errorf("read %s: %w", config, err)
	}
	return configuredLayout(d, launch, result.Stdout), nil
}

// configuredLayout follows upstream's order: the command line, then the last file, then the environment.
func configuredLayout(d cluster.Distribution, launch units.Launch, printed string) layout {
	var config struct {
		DataDir    string `yaml:"data-dir"`
		WithoutAPI string `yaml:"disable-apiserver"`
	}
	var unread error
	for _, file := range slices.Sorted(slices.Values(strings.Split(printed, "\x00")[1:])) {
		name, text, _ := strings.Cut(file, "\n")
		// Upstream takes the last of a key that is given twice, which decoding the whole into a struct would refuse.
		var document yaml.Node
		if err := yaml.Unmarshal([]byte(text), &document); err != nil {
			unread = fmt.Errorf("read %s: %w", name, err)
		}
		for _, top := range document.Content {
			for pair := range slices.Chunk(top.Content, 2) {
				if len(pair) == 2 {
					_ = (&yaml.Node{Kind: yaml.MappingNode, Content: pair}).Decode(&config) // upstream does not start with a value of another shape
				}
			}
		}
	}
	withoutAPI := strings.ToLower(cmp.Or(flag(launch, "disable-apiserver"), config.WithoutAPI, "false"))
	l := rancherLayout(cmp.Or(flag(launch, "data-dir", "d"), config.DataDir, variable(d, launch, "DATA_DIR"), d.Layout().DataDir),
		!slices.Contains([]string{"false", "f", "0", "no", "n", "off"}, withoutAPI))
	l.unread = unread
	return l
}

// flag is the last value that the unit's command gives the option.
func flag(launch units.Launch, names ...string) (value string) {
	given, _ := cmdline.Flags(launch.Command, func(name string) bool { return strings.HasSuffix(name, "-arg") })
	for _, found := range given {
		if slices.Contains(names, found.Name) {
			value = found.Value
		}
	}
	return value
}

func variable(d cluster.Distribution, launch units.Launch, suffix string) string {
	return launch.Environment[strings.ToUpper(string(d))+"_"+suffix].Value
}
