// Package k3sansible runs k3s-io/k3s-ansible, unmodified, with runner and with ansible-playbook on twin
// labs, in its air-gap mode. Stand-ins play k3s and its installer.
package k3sansible

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/internal/testing/standin"
)

//go:embed uninstall.sh
var uninstall string

func TestK3sAnsibleDoesTheSameWithEitherTool(t *testing.T) {
	checkout := os.Getenv("RUNNER_K3S_ANSIBLE")
	if checkout == "" {
		t.Skip("set RUNNER_K3S_ANSIBLE to a checkout of k3s-io/k3s-ansible; the test also needs ansible-playbook and its collections")
	}
	ansible := newTwin(t, checkout, lab.AnsibleResults, []string{"ansible-playbook"}, lab.WithoutPython())
	runner := newTwin(t, checkout, lab.RunnerResults, []string{lab.Runner(t), "play", "--output", "json"}, lab.WithoutPython("node1", "node2"))
	source := standin.Source(t, runner.lab, standin.K3s, standin.K3sNext)

	for _, run := range []struct{ name, playbook, version, running string }{
		{"install", "site.yml", standin.K3s, standin.K3s},
		{"upgrade", "upgrade.yml", standin.K3sNext, standin.K3sNext},
		{"reset", "reset.yml", standin.K3sNext, ""},
	} {
		t.Run(run.name, func(t *testing.T) {
			airgap := airgapDir(t, filepath.Join(source, "k3s", run.version))
			var want, got string
			var wantErr, gotErr error
			var both sync.WaitGroup
			both.Go(func() { want, wantErr = ansible.play(t, run.playbook, run.version, airgap) })
			both.Go(func() { got, gotErr = runner.play(t, run.playbook, run.version, airgap) })
			both.Wait()
			if err := errors.Join(wantErr, gotErr); err != nil || !strings.Contains(want, ": changed\n") {
				t.Fatalf("want both to succeed and change something: %v\n%s", err, want)
			}
			compare(t, "task results", want, got)
			ansible.await(t, run.running)
			runner.await(t, run.running)
			compare(t, "files", ansible.files(t), runner.files(t))
		})
	}
}

func compare(t *testing.T, what, ansible, runner string) {
	t.Helper()
	if ansible != runner {
		t.Errorf("the %s differ:\n%s", what, udiff.Unified("ansible", "runner", ansible, runner))
	}
	t.Logf("%s: %d lines compared", what, strings.Count(ansible, "\n"))
}

func airgapDir(t *testing.T, release string) string {
	dir := t.TempDir()
	installer, err := os.ReadFile(filepath.Join(release, "install.sh"))
	if err := errors.Join(err, os.Symlink(filepath.Join(release, "k3s"), filepath.Join(dir, "k3s")),
		os.WriteFile(filepath.Join(dir, "k3s-install.sh"), fmt.Appendf(nil, "#!/bin/sh\n(\n%s) || exit\n%s", installer, uninstall), 0o644),
		os.WriteFile(filepath.Join(dir, "k3s-airgap-images-amd64.tar.zst"), []byte("stands in for "+filepath.Base(release)), 0o644)); err != nil {
		t.Fatal(err)
	}
	return dir
}

// A twin is a server and an agent, and the tool that manages them.
type twin struct {
	lab            *lab.Lab
	checkout, home string
	command        []string
	results        func(output []byte) (string, error)
	blank          lab.Fingerprint
}

func newTwin(t *testing.T, checkout string, results func([]byte) (string, error), command []string, python lab.Option) *twin {
	l := lab.New(t, 2, python)
	w := &twin{lab: l, checkout: checkout, home: l.TempDir(t), command: command, results: results, blank: l.Fingerprint(t, notCompared...)}
	inventory := strings.NewReplacer("all:", "k3s_cluster:", "servers:", "server:", "agents:", "agent:").Replace(l.ClusterInventory(1, `
token: some-secret
api_endpoint: "{{ hostvars[groups['server'][0]]['ansible_host'] }}"
server_config_yaml: |
  cluster-init: true
  node-label: [zone=a]
agent_config_yaml: |
  node-label: [zone=b]
registries_config_yaml: |
  mirrors: {}
extra_service_envs: [NO_PROXY=localhost]
`))
	if err := os.WriteFile(filepath.Join(w.home, "inventory.yml"), []byte(inventory), 0o644); err != nil {
		t.Fatal(err)
	}
	return w
}

// play returns a line for each task on each host.
func (w *twin) play(t *testing.T, playbook, version, airgap string) (string, error) {
	command := exec.CommandContext(t.Context(), w.command[0], append(w.command[1:], "playbooks/"+playbook, "-i", filepath.Join(w.home, "inventory.yml"),
		"-e", "k3s_version="+version, "-e", "airgap_dir="+airgap, "-e", "runner_state_dir="+filepath.Join(w.home, "state"))...)
	var complaints strings.Builder
	command.Dir, command.Stderr = w.checkout, &complaints
	// The playbooks merge the cluster into ~/.kube/config, with the kubectl that they find.
	command.Env = []string{"HOME=" + w.home, "PATH=" + lab.Kubernetes(t, lab.OlderKubernetes).Dir + ":" + os.Getenv("PATH"), "LC_ALL=C.UTF-8"}
	if w.command[0] == "ansible-playbook" {
		command.Env = append(command.Env, "ANSIBLE_STDOUT_CALLBACK=ansible.posix.json", "ANSIBLE_PYTHON_INTERPRETER=auto_silent",
			"ANSIBLE_SSH_CONTROL_PATH_DIR="+t.TempDir(), "ANSIBLE_COLLECTIONS_PATH="+os.Getenv("ANSIBLE_COLLECTIONS_PATH"))
	}
	started := time.Now()
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s\n%s", w.command[0], err, &complaints, output[max(0, len(output)-6000):])
	}
	t.Logf("%s took %s", filepath.Base(w.command[0]), time.Since(started).Round(time.Second))
	return w.results(output)
}

// await waits until both nodes run the version; for none, until neither host has k3s.
func (w *twin) await(t *testing.T, version string) {
	t.Helper()
	if version == "" {
		for _, h := range w.lab.Hosts {
			h.Run(t, `! systemctl is-active k3s k3s-agent && [ ! -e /var/lib/rancher/k3s ]`)
		}
		return
	}
	w.lab.Hosts[0].Eventually(t, 5*time.Minute, `[ "$("$1" --kubeconfig /home/ops/.kube/config --cache-dir /run/kubectl get nodes -o jsonpath='{..kubeletVersion}')" = "$2 $2" ]`,
		"/srv/lab/k8s-"+lab.OlderKubernetes+"/bin/kubectl", version)
}
