package examples

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/internal/testing/simulated"
	"example.com/runner/internal/testing/standin"
)

// kubeadm, UFW and the pods are real, and kube-vip is a stand-in that needs the same rights. The
// lab has no images of Cilium and MetalLB, so the run ends at the wait for MetalLB's controller.
func TestHomelab(t *testing.T) {
	l := newLab(t, 2, lab.WithoutPython()) // none: UFW needs it
	vars, source := lab.KubeadmVars(t, lab.OlderKubernetes), standin.Source(t, l)
	publish(t, source, "metallb/v0.16.1/metallb-native.yaml")
	_, artifacts, _ := strings.Cut(vars, "artifact_source: ")
	artifacts, _, _ = strings.Cut(artifacts, "\n")
	for _, component := range []string{"kubernetes", "containerd", "runc", "cni-plugins"} {
		if err := os.Symlink(filepath.Join(artifacts, component), filepath.Join(source, component)); err != nil {
			t.Fatal(err)
		}
	}
	e := newExample(t, l, "kubeadm.yaml", 2, vars)
	e.Write(t, "group_vars/all.yaml", fmt.Sprintf("{artifact_source: %q, kubeadm_images: ['{{ lab_images }}', %q], kube_vip_image: %q, cilium_version: %s, cilium_wait: 0, metallb_wait: 5}",
		source, simulated.VIPImage(t, l, lab.OlderKubernetes), simulated.VIPImageName, standin.Cilium))
	blank := l.Fingerprint(t)
	e.Site(t, "-e", fmt.Sprintf("{metallb_pools: [{addresses: [%s-%s]}]}", l.Hosts[0].Address, l.Hosts[1].Address)).WantFailed("holds the address " + l.Hosts[1].Address + " of node2")
	blank.WantUnchanged(t)

	e.Site(t).WantFailed("install release cilium", "waiting for MetalLB's controller")
	again := e.Site(t, "--skip-tags", "metallb", "-e", "node_ready_timeout=3").WantFailed("is not Ready")
	want(t, "what the second run changed", fmt.Sprint(again.Changed), "1") // the kubeconfig, which the first did not get to
	want(t, "kube-vip's kubeconfigs", e.kubectl(t, "get", "pods", "-A", "-l", "app.kubernetes.io/name=kube-vip", "-o=jsonpath={.items[*].spec.volumes[0].hostPath.path}"),
		"/etc/kubernetes/admin.conf /etc/kubernetes/admin.conf")
	want(t, "the Lease", e.kubectl(t, "get", "lease", "-n", "kube-system", "plndr-cp-lock", "-o=jsonpath={.spec.holderIdentity}"), "node1")
	want(t, "the speakers", e.kubectl(t, "get", "daemonset", "-n", "metallb-system", "speaker", "-o=jsonpath={.spec.template.spec.containers[0].args[-1]}"), "--ignore-exclude-lb")
	for _, h := range l.Hosts {
		h.Run(t, `ufw status | grep -q '^Status: active'; ufw status | grep -q '7946.*/udp'
			curl -fsS --cacert /etc/kubernetes/pki/ca.crt --connect-to "::$1:" "https://$2:6443/livez"`, h.Address, e.vip)
	}
}
