// Package controlplane tests server roles and control-plane options with the real program on lab
// hosts: on the stand-ins for k3s and RKE2, whose etcd and API server are real, and on real kubeadm.
package controlplane

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/runner/internal/testing/lab"
)

// options audits one resource. Its PodSecurity defaults refuse a privileged pod outside kube-system.
func options(audited string) string {
	return `audit_policy:
  rules: [{level: Metadata, verbs: [create], resources: [{resources: [` + audited + `]}]}]
admission_config:
  plugins:
    - name: PodSecurity
      configuration:
        apiVersion: pod-security.admission.config.k8s.io/v1
        kind: PodSecurityConfiguration
        defaults: {enforce: baseline}
        exemptions: {namespaces: [kube-system]}
    - name: EventRateLimit
      configuration: {apiVersion: eventratelimit.admission.k8s.io/v1alpha1, kind: Configuration, limits: [{type: Server, qps: 500, burst: 2000}]}
api_server_args: {event-ttl: 2h, audit-log-maxage: 7}
controller_manager_args: {terminated-pod-gc-threshold: 100}
scheduler_args: {kube-api-burst: 77}
etcd_args: {quota-backend-bytes: 3221225472}
kubelet_args: {max-pods: 77}
kube_proxy_args: {metrics-bind-address: "127.0.0.1:10299"}
`
}

const optionsFile = "group_vars/all.yaml"

var flagsOfOptions = map[string]string{"kube-apiserver": "--event-ttl=2h", "kube-controller-manager": "--terminated-pod-gc-threshold=100",
	"kube-scheduler": "--kube-api-burst=77", "etcd": "--quota-backend-bytes=3221225472"}

type cluster struct {
	*lab.Lab
	*lab.Project
	auditLog string
}

// kubectl runs on this machine, with the kubeconfig that the playbook saved.
func (c cluster) kubectl(t *testing.T, args ...string) (string, error) {
	t.Helper()
	command := exec.Command(filepath.Join(lab.Kubernetes(t, lab.OlderKubernetes).Dir, "kubectl"), append([]string{"--kubeconfig", filepath.Join(c.Dir, "kubeconfig")}, args...)...)
	command.Env = []string{"HOME=" + c.Home}
	output, err := command.CombinedOutput()
	return strings.TrimSpace(string(output)), err
}

func (c cluster) wantKubectl(t *testing.T, want string, args ...string) {
	t.Helper()
	if got, err := c.kubectl(t, args...); !strings.Contains(got, want) {
		t.Errorf("kubectl %q: got %q (%v), want %q", args, got, err, want)
	}
}

// wantAudited makes a Secret and a ConfigMap through the server, and finds only the one of this resource in its log.
func (c cluster) wantAudited(t *testing.T, server *lab.Host, resource string) {
	t.Helper()
	name, itself := fmt.Sprint("probe-", time.Now().UnixNano()), "--server=https://"+server.Address+":6443"
	c.wantKubectl(t, "created", itself, "create", "secret", "generic", name)
	c.wantKubectl(t, "created", itself, "create", "configmap", name)
	if got := server.Run(t, `sleep 1; grep -F "$2" "$1" | grep -o '"resource":"[a-z]*"' | sort -u | cut -d '"' -f 4`, c.auditLog, name); got != resource {
		t.Errorf("the audit log has events for %q, want %q", got, resource)
	}
}

func (c cluster) wantPrivilegedPod(t *testing.T, answer string) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(time.Second) {
		if _, err := c.kubectl(t, "get", "serviceaccount", "default"); err == nil {
			break
		}
	}
	c.wantKubectl(t, answer, "run", "privileged", "--image=none", "--privileged", "--dry-run=server")
}

// wantFlags looks at the processes themselves.
func wantFlags(t *testing.T, h *lab.Host, present bool, programs ...string) {
	t.Helper()
	for _, program := range programs {
		line := h.Eventually(t, time.Minute, `pid=$(pidof -s "$1"); tr '\0' ' ' </proc/"$pid"/cmdline`, program)
		if strings.Contains(line, flagsOfOptions[program]) != present {
			t.Errorf("%s on %s: want %s to be there: %t, in %s", program, h.Name, flagsOfOptions[program], present, line)
		}
	}
}

func wantEqual(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

// killWhen ends a run of site.yaml with SIGKILL as soon as the script passes on the host.
func (c cluster) killWhen(t *testing.T, h *lab.Host, script string) {
	t.Helper()
	run := c.Command(t, "play", "site.yaml", "-i", "inventory.yaml")
	if err := run.Start(); err != nil {
		t.Fatal(err)
	}
	seen := h.Try(t, `deadline=$(($(date +%s) + 300)); until `+script+`; do [ "$(date +%s)" -lt "$deadline" ]; sleep 0.05; done`)
	_ = run.Process.Kill() // it may have ended, which is reported below
	if err := run.Wait(); err == nil || seen.Exit != 0 {
		t.Errorf("the run was not killed when %s: %v", script, err)
	}
}
