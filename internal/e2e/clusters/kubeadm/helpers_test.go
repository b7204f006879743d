// Package kubeadm_test builds real clusters in the lab, with the real program and the shipped playbook.
package kubeadm_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/runner/internal/testing/lab"
)

const patience = 5 * time.Minute

// What a running node writes by itself.
var workingPaths = []string{"/var/lib/etcd", "/var/lib/containerd", "/var/lib/cni", "/var/lib/kubelet/pods", "/var/lib/kubelet/*_state", "/tmp"}

type cluster struct {
	*lab.Lab
	*lab.Project
	kubectlPath string
}

func newCluster(t *testing.T, l *lab.Lab, version string, servers int, vars string) cluster {
	t.Helper()
	inventory := l.ClusterInventory(servers, lab.KubeadmVars(t, version)+"kubeconfig_file: ./kubeconfig\n"+vars)
	return cluster{l, l.Init(t, inventory, "--distribution", "kubeadm"), filepath.Join(lab.Kubernetes(t, version).Dir, "kubectl")}
}

// step stops the scenario at a failure, since later steps build on earlier ones.
func step(t *testing.T, name string, f func(t *testing.T)) {
	t.Helper()
	if !t.Run(name, f) {
		t.FailNow()
	}
}

// kubectl runs on this machine, with the kubeconfig that the playbook saved.
func (c cluster) kubectl(t *testing.T, args ...string) string {
	t.Helper()
	output, err := c.tryKubectl(args...)
	if err != nil {
		t.Fatalf("kubectl %q: %v\n%s", args, err, output)
	}
	return output
}

func (c cluster) tryKubectl(args ...string) (string, error) {
	command := exec.Command(c.kubectlPath, append([]string{"--kubeconfig", filepath.Join(c.Dir, "kubeconfig")}, args...)...)
	command.Env = []string{"HOME=" + c.Home}
	var problems strings.Builder
	command.Stderr = &problems
	output, err := command.Output()
	if err != nil {
		return problems.String(), err
	}
	return strings.TrimSpace(string(output)), nil
}

func (c cluster) awaitKubectl(t *testing.T, args ...string) string {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(time.Second) {
		output, err := c.tryKubectl(args...)
		if err == nil {
			return output
		}
		if time.Now().After(deadline) {
			t.Fatalf("gave up on kubectl %q: %v\n%s", args, err, output)
		}
	}
}

func (c cluster) wantNoJoinCredentials(t *testing.T) {
	t.Helper()
	if secrets := c.kubectl(t, "get", "secrets", "--all-namespaces", "-o", "name"); secrets != "" {
		t.Errorf("want no secrets in the cluster, got %s", secrets)
	}
	for _, h := range c.Hosts {
		if left := h.Try(t, "ls /run/runner-kubeadm.yaml /etc/kubernetes/bootstrap-kubelet.conf").Stdout; left != "" {
			t.Errorf("%s still has %s", h.Name, left)
		}
	}
}

// mainPIDs is by "host service".
func (c cluster) mainPIDs(t *testing.T) map[string]string {
	t.Helper()
	pids := map[string]string{}
	for _, h := range c.Hosts {
		for _, service := range []string{"containerd", "kubelet", "pod-routes"} {
			pids[h.Name+" "+service] = h.Run(t, `systemctl is-active --quiet "$1"; systemctl show --value -p MainPID "$1"`, service)
		}
		for _, program := range []string{"etcd", "kube-apiserver"} {
			pids[h.Name+" "+program] = h.Try(t, `pidof "$1"`, program).Stdout
		}
	}
	return pids
}

// freezeScript stops the host's kubeadm as soon as a file appears, and prints its PID.
const freezeScript = `deadline=$(($(date +%s) + 600))
until [ -e "$1" ] && pid=$(pidof kubeadm) && kill -STOP $pid; do
	[ "$(date +%s)" -lt "$deadline" ] && [ ! -e /run/test-gave-up ]
	sleep 0.05
done
echo $pid`

// interrupt runs site.yaml until kubeadm on h has made a file, and then kills both. On the way it
// checks that the token which kubeadm was given is on no command line and in no output.
func (c cluster) interrupt(t *testing.T, h *lab.Host, file string, flags ...string) {
	t.Helper()
	var output strings.Builder
	run := c.Command(t, append([]string{"play", "site.yaml", "-i", "inventory.yaml", "-vvv"}, flags...)...)
	run.Stdout, run.Stderr = &output, &output
	h.Run(t, "rm -f /run/test-gave-up")
	if err := run.Start(); err != nil {
		t.Fatal(err)
	}
	ended := make(chan error, 1)
	go func() {
		err := run.Wait()
		_, _ = h.Exec(nil, "touch /run/test-gave-up") // without it the wait below only takes longer
		ended <- err
	}()
	frozen := h.Try(t, freezeScript, file)
	if frozen.Exit != 0 {
		_ = run.Process.Kill() // it may have ended
		t.Fatalf("kubeadm never made %s; runner ended with %v:\n%s", file, <-ended, &output)
	}
	if mode := h.Run(t, "stat -c '%a %U' /run/runner-kubeadm.yaml"); mode != "600 root" {
		t.Errorf("the file with the token is %s", mode)
	}
	secret := h.Run(t, `grep -oE 'token: [a-z0-9]{6}\.[a-z0-9]{16}' /run/runner-kubeadm.yaml`)
	_, secret, _ = strings.Cut(secret, ".")
	for _, other := range c.Hosts {
		if strings.Contains(other.Run(t, "ps -eww -o args; journalctl --no-pager"), secret) {
			t.Errorf("the token is in a command line or the journal on %s", other.Name)
		}
	}
	if err := run.Process.Signal(os.Kill); err != nil {
		t.Fatal(err)
	}
	<-ended
	h.Try(t, `kill -KILL "$1"`, strings.TrimSpace(frozen.Stdout)) // losing the connection may have ended it
	if strings.Contains(output.String(), secret) {
		t.Errorf("the token is in the output:\n%s", &output)
	}
}
