package lab

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// The Kubernetes versions that the lab is pinned to.
const (
	OlderKubernetes = "1.33.4"
	NewerKubernetes = "1.34.3"
)

// Binaries are real programs in the lab's cache.
type Binaries struct {
	// Dir holds kubeadm, kubelet, kubectl, kube-proxy, kube-apiserver, kube-controller-manager and kube-scheduler.
	Dir string
	// Etcd is the program, at the version that this Kubernetes asks for.
	Etcd string
}

// Kubernetes fetches a version's programs unless they are cached. It skips the test as Require does.
func Kubernetes(t testing.TB, version string) Binaries {
	t.Helper()
	kubernetes, etcd, _ := strings.Cut(cached(t, "cache", "kubernetes", version), "\n")
	return Binaries{Dir: kubernetes, Etcd: filepath.Join(etcd, "etcd")}
}

// KubeadmVars are the inventory variables, as a YAML block mapping, with which site.yaml builds
// a real cluster in the lab. The images and artifacts that they name are built unless they are cached.
func KubeadmVars(t testing.TB, version string) string {
	t.Helper()
	return cached(t, "cache", "kubeadm", version) + "\n"
}

// AnsibleVersion is the release of Ansible's community package, which brings ansible-core 2.20.
const AnsibleVersion = "13.4.0"

// Ansible installs Ansible and its collections unless they are cached, and returns the folder of its programs.
func Ansible(t testing.TB) string {
	t.Helper()
	return cached(t, "cache", "ansible", AnsibleVersion)
}

func cached(t testing.TB, name string, args ...string) string {
	t.Helper()
	Require(t)
	var log strings.Builder
	command := exec.Command(script(name), args...)
	command.Stderr = &log
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", name, strings.Join(args, " "), err, &log)
	}
	return strings.TrimSpace(string(output))
}

// Root is the top folder of the checkout.
func Root() string { return root }

// root is found before any test can change the working folder.
var root = func() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "testdata", "lab", "hosts")); err == nil {
			break
		}
	}
	return dir
}()

func script(name string) string { return filepath.Join(Root(), "testdata", "lab", name) }
