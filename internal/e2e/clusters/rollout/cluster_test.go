// Package rollout tests upgrade.yaml, reboot.yaml and site.yaml on established clusters, with the real
// program. kubeadm is real. k3s and RKE2 are the stand-in: a real control plane with a simulated kubelet.
package rollout

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/internal/testing/standin"
)

const (
	patience    = 5 * time.Minute
	olderCilium = "1.19.6"
)

type cluster struct {
	*lab.Lab
	*lab.Project
	servers     int
	kubectlPath string
}

func newCluster(t *testing.T, servers, agents int, vars string) *cluster {
	t.Helper()
	l := lab.New(t, servers+agents)
	return &cluster{l, l.Init(t, l.ClusterInventory(servers, vars)), servers, filepath.Join(lab.Kubernetes(t, lab.NewerKubernetes).Dir, "kubectl")}
}

// releases is an artifact source with the stand-in.
func releases(t *testing.T, versions ...string) string {
	t.Helper()
	lab.Require(t)
	dir := t.TempDir()
	if err := standin.LayOut(t.Context(), dir, versions...); err != nil {
		t.Fatal(err)
	}
	return dir
}

// olderVars leave room for an upgrade of Cilium too.
func olderVars(source, version string) string {
	return strings.Replace(standin.Vars(source, version), "cilium_version: "+standin.Cilium, "cilium_version: "+olderCilium, 1)
}

func (c *cluster) setVars(t *testing.T, vars string) {
	t.Helper()
	c.Write(t, "inventory.yaml", c.ClusterInventory(c.servers, vars))
}

func playArgs(playbook string, flags ...string) []string {
	return append([]string{"play", playbook, "-i", "inventory.yaml"}, flags...)
}

func (c *cluster) play(t *testing.T, playbook string, flags ...string) lab.Outcome {
	t.Helper()
	return c.Run(t, playArgs(playbook, flags...)...)
}

// step stops the scenario at a failure, since later steps build on earlier ones.
func step(t *testing.T, name string, f func(t *testing.T)) {
	t.Helper()
	if !t.Run(name, f) {
		t.FailNow()
	}
}

// kubectlCommand runs on this machine, with the kubeconfig that the playbook saved.
func (c *cluster) kubectlCommand(t *testing.T, args ...string) *exec.Cmd {
	return exec.CommandContext(t.Context(), c.kubectlPath,
		append([]string{"--kubeconfig", filepath.Join(c.Dir, "kubeconfig"), "--cache-dir", filepath.Join(c.Dir, ".kubectl")}, args...)...)
}

// kubectl tries until the command succeeds.
func (c *cluster) kubectl(t *testing.T, args ...string) string {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(time.Second) {
		command := c.kubectlCommand(t, args...)
		var problems strings.Builder
		command.Stderr = &problems
		output, err := command.Output()
		if err == nil {
			return strings.TrimSpace(string(output))
		}
		if time.Now().After(deadline) {
			t.Fatalf("kubectl %q: %v\n%s", args, err, &problems)
		}
	}
}

func (c *cluster) apply(t *testing.T, manifest string) {
	t.Helper()
	c.kubectl(t, "apply", "-f", c.Write(t, "manifest.yaml", manifest))
}

// nodes has a line for each: name, version, Ready, and "true" and our annotation if it has them.
func (c *cluster) nodes(t *testing.T) string {
	t.Helper()
	var lines []string
	for line := range strings.Lines(c.kubectl(t, "get", "nodes", "-o", `jsonpath={range .items[*]}{.metadata.name} {.status.nodeInfo.kubeletVersion} `+
		`{.status.conditions[?(@.type=="Ready")].status} {.spec.unschedulable} {.metadata.annotations.runner/cordoned-by}{"\n"}{end}`)) {
		lines = append(lines, strings.TrimSpace(line))
	}
	return strings.Join(lines, "\n")
}

func (c *cluster) wantInService(t *testing.T, version string) {
	t.Helper()
	var want []string
	for _, h := range c.Hosts {
		want = append(want, h.Name+" "+version+" True")
	}
	wantEqual(t, "the nodes", c.nodes(t), strings.Join(want, "\n"))
}

// snapshots lists them on all servers, without their times.
func (c *cluster) snapshots(t *testing.T) string {
	t.Helper()
	var all []string
	for _, h := range c.Hosts[:c.servers] {
		all = append(all, strings.Fields(h.Run(t, `find /var/lib/etcd-snapshots /var/lib/rancher/*/server/db/snapshots -type f -printf '%f\n' 2>/dev/null |
			sed -E 's/-[0-9]+(\.db)?$//'`))...)
	}
	return strings.Join(all, " ")
}

func wantEqual(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got\n%s\nwant\n%s", what, got, want)
	}
}
