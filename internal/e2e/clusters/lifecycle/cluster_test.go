// Package lifecycle_test takes clusters through their whole life, with the real program and the shipped
// playbooks. kubeadm is real. k3s and RKE2 are the stand-in, over a real etcd and control plane.
package lifecycle_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/runner/internal/testing/lab"
)

const (
	patience = 5 * time.Minute
	confirm  = "confirm=lab"
)

type cluster struct {
	*lab.Lab
	*lab.Project
	distribution string
	// nodes are the inventory's hosts.
	nodes, servers, spares []*lab.Host
	vars                   string
	kubectlPath            string
	kubectlArgs            []string
	// archive and key are the backup's.
	archive, key string
}

func (c *cluster) isKubeadm() bool { return c.distribution == "kubeadm" }

// step stops the scenario at a failure, since later steps build on earlier ones.
func (c *cluster) step(t *testing.T, name string, f func(t *testing.T)) {
	t.Helper()
	if t.Run(name, f) {
		return
	}
	for _, h := range c.Hosts {
		t.Logf("%s:\n%s", h.Name, h.Try(t, "journalctl --quiet --lines=25 --unit='k3s*' --unit='rke2*' --unit=kubelet --unit='runner-*' | cut -c-400").Stdout)
	}
	t.FailNow()
}

func playArgs(playbook string, variables ...string) []string {
	args := []string{"play", playbook, "-i", "inventory.yaml"}
	for _, variable := range variables {
		if !strings.HasPrefix(variable, "-") {
			args = append(args, "-e")
		}
		args = append(args, variable)
	}
	return args
}

func (c *cluster) play(t *testing.T, playbook string, variables ...string) lab.Outcome {
	t.Helper()
	outcome := c.Run(t, playArgs(playbook, variables...)...)
	for _, secret := range []string{"PRIVATE KEY", "AGE-SECRET-KEY", token} {
		if strings.Contains(outcome.Output, secret) {
			t.Errorf("%s shows %q:\n%s", playbook, secret, outcome.Output)
		}
	}
	return outcome
}

// kubectl runs on this machine with the kubeconfig that the playbooks saved, until it succeeds.
func (c *cluster) kubectl(t *testing.T, args ...string) string {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(2 * time.Second) {
		command := exec.Command(c.kubectlPath, slices.Concat([]string{"--kubeconfig", filepath.Join(c.Dir, "kubeconfig")}, c.kubectlArgs, args)...)
		var problems strings.Builder
		command.Env, command.Stderr = []string{"HOME=" + c.Home}, &problems
		output, err := command.Output()
		if err == nil {
			return strings.TrimSpace(string(output))
		}
		if time.Now().After(deadline) {
			t.Fatalf("gave up on kubectl %q: %v\n%s", args, err, &problems)
		}
	}
}

func (c *cluster) want(t *testing.T, want string, args ...string) {
	t.Helper()
	if got := c.kubectl(t, args...); got != want {
		t.Fatalf("kubectl %q gives %q, want %q", args, got, want)
	}
}

func without(hosts []*lab.Host, gone *lab.Host) []*lab.Host {
	return slices.DeleteFunc(slices.Clone(hosts), func(h *lab.Host) bool { return h == gone })
}

func (c *cluster) wantNodes(t *testing.T, hosts ...*lab.Host) {
	t.Helper()
	var names []string
	for _, h := range hosts {
		names = append(names, h.Name)
	}
	slices.Sort(names)
	c.want(t, strings.Join(names, " "), "get", "nodes", "--output=jsonpath={.items[*].metadata.name}")
}

// wantWorking has every node start a new pod, which takes the controllers, the scheduler and its kubelet.
func (c *cluster) wantWorking(t *testing.T) {
	t.Helper()
	c.wantNodes(t, c.nodes...)
	c.kubectl(t, "apply", "--filename", c.Write(t, "probe.yaml", fmt.Sprintf(`{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: probe}, spec: {
  updateStrategy: {rollingUpdate: {maxUnavailable: 100%%}}, selector: {matchLabels: {app: probe}}, template: {metadata: {labels: {app: probe, round: "%d"}},
  spec: {tolerations: [{operator: Exists}], terminationGracePeriodSeconds: 0, containers: [{name: probe, image: "lab.invalid/busybox:1", command: [sleep, "9999"]}]}}}}`,
		time.Now().Unix())))
	c.kubectl(t, "rollout", "status", "daemonset/probe", "--timeout=30s")
	c.want(t, fmt.Sprint(len(c.nodes)), "get", "daemonset/probe", "--output=jsonpath={.status.numberReady}")
}

// onEtcd runs etcdctl on a server.
func (c *cluster) onEtcd(t *testing.T, server *lab.Host, args ...string) string {
	t.Helper()
	tls := "/var/lib/rancher/" + c.distribution + "/server/tls/etcd/"
	authority, client := tls+"server-ca", tls+"client"
	if c.isKubeadm() {
		authority, client = "/etc/kubernetes/pki/etcd/ca", "/etc/kubernetes/pki/etcd/healthcheck-client"
	}
	return server.Eventually(t, patience, `tool=$(ls /srv/lab/etcd-*/bin/etcdctl | head -n 1); "$tool" "$@"`,
		append([]string{"--endpoints=https://127.0.0.1:2379", "--cacert=" + authority + ".crt", "--cert=" + client + ".crt", "--key=" + client + ".key"}, args...)...)
}

func (c *cluster) wantMembers(t *testing.T, servers ...*lab.Host) {
	t.Helper()
	for _, server := range servers {
		if list := c.onEtcd(t, server, "member", "list"); strings.Count(list, ", started, ") != len(servers) || strings.Count(list, "\n")+1 != len(servers) {
			t.Fatalf("want %d members on %s, got:\n%s", len(servers), server.Name, list)
		}
	}
}

// controlPlane names its programs with their process ids, so that a restart shows.
func (c *cluster) controlPlane(t *testing.T) (processes []string) {
	t.Helper()
	for _, server := range c.servers {
		for line := range strings.Lines(server.Run(t, `pgrep -l '^(etcd|kube-apiserver)$'`) + "\n") {
			processes = append(processes, server.Name+" "+line)
		}
	}
	return processes
}
