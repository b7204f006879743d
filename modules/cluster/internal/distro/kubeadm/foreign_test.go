package kubeadm

import (
	"strings"
	"testing"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/internal/value"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/runner/playtest"
)

func TestSomebodyElsesRuntimeAndToolsAreKept(t *testing.T) {
	l := lab.New(t, 1)
	host := l.Hosts[0]
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	p := playtest.New(t, l.ClusterInventory(1, "ansible_become: true\n"+lab.KubeadmVars(t, lab.OlderKubernetes)), cluster.WithSpec(distribution{}.Installer())...)
	install := func(more string) string {
		return playtest.Tasks(`- kubeadm_install: {role: server, only: programs, version: "{{ version }}", artifact_source: "{{ artifact_source }}",
    containerd_version: "{{ containerd_version }}", runc_version: "{{ kubeadm_runc_version }}", cni_plugins_version: 1.3.0, nerdctl: false, ` + more + `}`)
	}
	const theirs = "#!/bin/sh\necho theirs\n"
	tools := []string{"/usr/local/bin/kubectl", "/usr/local/bin/crictl", crictlConfigFile}
	for _, file := range tools {
		host.Write(t, file, theirs)
	}
	for file, want := range map[string]string{
		containerdConfigFile:            "has settings of containerd that runner did not write",
		"/usr/local/bin/dockerd":        "the host has Docker",
		unitDir + "/containerd.service": "runs a containerd that runner did not install",
	} {
		host.Write(t, file, "[Service]\nExecStart=/opt/containerd\n")
		host.Run(t, `chmod 755 "$1"; systemctl daemon-reload`, file)
		before := host.Fingerprint(t)
		p.Run(install("")).WantFailed(want)
		before.WantUnchanged(t)
		host.Run(t, `rm "$1"; systemctl daemon-reload`, file)
	}

	p.Run(install("containerd_config: {plugins: {io.containerd.grpc.v1.cri: {registry: {configs: {r: {auth: {password: hunter2}}}}}}}")).WantChanged()
	for _, file := range tools {
		if got := host.Read(t, file); strings.TrimSpace(got) != strings.TrimSpace(theirs) {
			t.Errorf("%s was replaced", file)
		}
	}
	if outcome := p.Check(install("")).WantChanged(`-auth = "(hidden)"`); strings.Contains(outcome.String(), "hunter2") {
		t.Errorf("the old password is shown:\n%s", outcome)
	}

	host.Run(t, `rm "$1"; ctr namespaces create buildkit`, containerdConfigFile)
	p.Run(install("")).WantFailed("containerd already serves the namespace buildkit")
}

func TestContainerdsDiffHasNoCredential(t *testing.T) {
	registry := value.NewDict("headers", value.NewDict("X-Key", []any{"hunter1"}),
		"configs", value.NewDict("r.example", value.NewDict("auth", value.NewDict("auth", "hunter2"))))
	text, err := containerdConfig(2, "pause", false, value.NewDict("plugins", value.NewDict("io.containerd.grpc.v1.cri", value.NewDict("registry", registry))))
	wantError(t, err, "")
	if view := containerdView(text) + containerdView(text+"[broken"); strings.Contains(view, "hunter") || !strings.Contains(view, `sandbox_image = "pause"`) {
		t.Errorf("got:\n%s", view)
	}
}
