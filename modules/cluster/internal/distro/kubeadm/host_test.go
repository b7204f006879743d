package kubeadm

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/runner/playtest"
)

// The cluster tests cover the rest. crictl and nerdctl cannot be had in the lab, so scripts stand in for them.
func TestOnABlankHost(t *testing.T) {
	l := lab.New(t, 1)
	host, source, vars := l.Hosts[0], t.TempDir(), lab.KubeadmVars(t, lab.OlderKubernetes)
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	p := playtest.New(t, l.ClusterInventory(1, "ansible_become: true\n"+vars), cluster.WithSpec(distribution{}.Installer())...)
	p.Write("host_vars/"+host.Name+".yaml", "{kubeadm_crictl: true, kubeadm_nerdctl: true, kubeadm_images: [], kubeadm_ignore_preflight_errors: []}")
	install := func(more string) string {
		return playtest.Tasks(`- kubeadm_install: {role: server, version: "{{ version }}", containerd_version: "{{ containerd_version }}",
    runc_version: "{{ kubeadm_runc_version }}", cni_plugins_version: 1.3.0, artifact_source: ` + source + `, ` + more + `}`)
	}
	var cached struct {
		Source string `json:"artifact_source"`
	}
	wantError(t, yaml.Unmarshal([]byte(vars), &cached), "")
	for _, component := range []string{"kubernetes", "containerd", "runc", "cni-plugins"} {
		wantError(t, os.Symlink(filepath.Join(cached.Source, component), filepath.Join(source, component)), "")
	}
	publish := func(file, checksums string, listed, served []byte) {
		file = filepath.Join(source, file)
		wantError(t, os.MkdirAll(filepath.Dir(file), 0o755), "")
		wantError(t, os.WriteFile(file, served, 0o644), "")
		wantError(t, os.WriteFile(filepath.Join(filepath.Dir(file), checksums), fmt.Appendf(nil, "%x  %s\n", sha256.Sum256(listed), filepath.Base(file)), 0o644), "")
	}
	const crictlFile, nerdctlFile = "crictl-v1.33.0-linux-amd64.tar.gz", "nerdctl/v2.0.0/nerdctl-2.0.0-linux-amd64.tar.gz"
	crictl, nerdctl := packed(t, "crictl", "#!/bin/sh\necho crictl"), packed(t, "nerdctl", "#!/bin/sh\necho nerdctl", "containerd-rootless.sh", "")
	publish("crictl/v1.33.0/"+crictlFile, crictlFile+".sha256", crictl, crictl)
	publish(nerdctlFile, "SHA256SUMS", nerdctl, crictl)

	before := host.Fingerprint(t)
	p.Run(install("nerdctl_version: 2.0.0")).WantFailed("SHA-256 does not match", "nerdctl")
	publish(nerdctlFile, "SHA256SUMS", nerdctl, nerdctl)
	p.Run(install("nerdctl: false, cluster_cidr: 10.213.0.0/16")).WantFailed("overlaps the host's network")
	p.Run(install("nerdctl: false, node_ip: 192.0.2.9")).WantFailed("node_ip 192.0.2.9 is not an address of the host")
	p.Run(install("nerdctl: false, images: [/no/such.tar]")).WantFailed("/no/such.tar")
	p.Run(strings.Replace(install("nerdctl: false"), "role: server", "role: agent", 1)).WantFailed(`contradicts the group "servers"`)
	before.WantUnchanged(t)

	for file, want := range map[string]string{
		"/etc/kubernetes/kubelet.conf": "the host has a kubeadm agent that runner did not install",
		"/var/lib/etcd/member":         "the host has etcd's data",
	} {
		host.Write(t, file, "")
		p.Run(install("nerdctl: false")).WantFailed(want)
		host.Run(t, `rm "$1"`, file)
	}

	p.Run(install("nerdctl_version: 2.0.0, kube_proxy_config: {mod: ipvs}")).WantFailed("kubeadm rejects the configuration", `unknown field "mod"`)
	if got := host.Run(t, "crictl; nerdctl; test ! -e /usr/local/bin/containerd-rootless.sh"); got != "crictl\nnerdctl" {
		t.Errorf("the tools printed %q", got)
	}
	p.Run(install("nerdctl: false, containerd_config: {plugins: {io.containerd.grpc.v1.cri: {containerd: {default_runtime_name: nope}}}}")).
		WantFailed("its CRI plugin did not load", "journal of containerd", "nope")
	const forwarding = "FileContent--proc-sys-net-ipv4-ip_forward"
	host.Run(t, "sysctl -w net.ipv4.ip_forward=0")
	p.Run(install("nerdctl: false")).WantFailed("kubeadm init failed", "ERROR "+forwarding, "kubeadm_ignore_preflight_errors")
	p.Run(install("nerdctl: false, ignore_preflight_errors: " + forwarding)).WantFailed("ERROR ImagePull")
	host.Run(t, "test ! -e /var/lib/kubelet/runner.json; test ! -e /etc/kubernetes/pki")
}
