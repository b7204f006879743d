package airgap

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/internal/testing/outside"
)

func valueOf(vars, name string) string {
	return regexp.MustCompile(`(?m)^` + name + `: (.*)$`).FindStringSubmatch(vars)[1]
}

// publishImages returns the digest of BusyBox's index.
func (s *site) publishImages(t *testing.T, version string) (busybox string) {
	archives, err := filepath.Glob(valueOf(lab.KubeadmVars(t, version), "lab_images") + "/*.tar")
	must(t, err)
	for _, archive := range archives {
		if digest := s.Registry.AddArchive(t, archive); filepath.Base(archive) == "busybox.tar" {
			busybox = digest
		}
	}
	return busybox
}

func (s *site) kubectl(t *testing.T, args ...string) string {
	t.Helper()
	return s.server.Run(t, `kubectl --kubeconfig /etc/kubernetes/admin.conf "$@"`, args...)
}

// Kubernetes and containerd are real, and every image that they run comes from the bundle.
func TestKubeadm(t *testing.T) {
	lab.Full(t)
	l, vars := lab.New(t, 2), lab.KubeadmVars(t, lab.OlderKubernetes)
	mirror := l.TempDir(t)
	for _, component := range []string{"kubernetes", "containerd", "runc", "cni-plugins", "etcd"} {
		must(t, os.Symlink(filepath.Join(valueOf(vars, "artifact_source"), component), filepath.Join(mirror, component)))
	}
	s := newSite(t, l, mirror, vars, "kubeadm_images: []\n")
	s.change(t, "addons: [{name: shop, values: {image: 'lab.invalid/busybox:1@"+s.publishImages(t, lab.OlderKubernetes)+"'}}]")
	s.collect(t)

	step(t, "the bundle alone builds the cluster, and runs an image that is pinned to an index", func(t *testing.T) {
		s.play(t, "site.yaml").WantChanged()
		wantIn(t, s.kubectl(t, "-n", "shop", "exec", "deployment/shop", "--", "hostname"), map[string]bool{"shop-": true})
		wantIn(t, s.agent.Run(t, "ctr -n k8s.io images list -q"), map[string]bool{"kube-proxy:": true, "kube-apiserver:": false})
		s.play(t, "site.yaml").WantUnchanged()
	})

	step(t, "containerd pulls through the proxy from a registry with a private authority", func(t *testing.T) {
		s.kubectl(t, "run", "pulled", "--image", outside.RegistryHost+"/busybox:1", "--restart=Never", "--command", "--", "true")
		s.kubectl(t, "wait", "pod/pulled", "--for=jsonpath={.status.phase}=Succeeded", "--timeout=3m")
		s.kubectl(t, "delete", "pod/pulled")
		wantIn(t, strings.Join(s.Take(), "\n"), map[string]bool{outside.RegistryHost + "/v2/busybox/manifests/1": true})
	})

	step(t, "an upgrade needs only the next bundle", func(t *testing.T) {
		s.publishImages(t, lab.NewerKubernetes)
		s.change(t, "version: v"+lab.NewerKubernetes)
		s.play(t, "upgrade.yaml").WantFailed("the bundle lacks")
		s.collect(t)
		s.play(t, "upgrade.yaml").WantChanged()
		wantIn(t, s.kubectl(t, "get", "nodes", "--no-headers"), map[string]bool{lab.NewerKubernetes: true, lab.OlderKubernetes: false, "NotReady": false})
		s.play(t, "site.yaml").WantUnchanged()
	})

	step(t, "the bundle has the etcdutl that etcd's image lacks", func(t *testing.T) {
		s.play(t, "backup.yaml").WantChanged()
		s.server.Run(t, "/var/lib/runner/restore/etcdutl version")
	})
}
