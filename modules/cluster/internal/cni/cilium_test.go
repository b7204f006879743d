package cni

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/runner/modules/cluster/internal/helm"
)

func TestCiliumAlreadyInstalled(t *testing.T) {
	f := newFixture(t).preferUpstream()
	f.api.SimulateRollouts(t, 2)
	// Helm's own settings would lead nowhere.
	for _, name := range []string{"KUBECONFIG", "HELM_KUBEAPISERVER", "HELM_KUBETOKEN", "HELM_NAMESPACE", "HELM_DRIVER"} {
		t.Setenv(name, "nowhere")
	}
	play := f.cilium("version: 1.19.6, wait: 120")
	audit := f.api.Audit(t)
	f.Check(play).WantChanged("install release cilium 1.19.6")
	audit.WantNoWrites(t)
	f.Run(play).WantChanged()
	f.wantConfig("ipam=cluster-pool", "cluster-pool-ipv4-cidr=10.42.0.0/16", "kube-proxy-replacement=true", "mtu=")
	f.Want("the API's address", f.serviceHost(), "192.0.2.10:6443")
	f.Want("agents rolled at once", f.daemonSet(agentName).Spec.UpdateStrategy.RollingUpdate.MaxUnavailable, 1)
	if revision := must(f.api.CoreV1().Secrets(ciliumNamespace).Get(t.Context(), "sh.helm.release.v1.cilium.v1", metav1.GetOptions{})); revision.Labels[helm.RunLabel] == "" {
		t.Errorf("no run id in %v", revision.Labels)
	}

	t.Log("an unchanged run needs no chart")
	source := filepath.Join(f.Dir, "source")
	must(0, os.Rename(source, source+".away"))
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	f.LeavesAlone(play)
	f.LeavesAlone(f.cilium(""), "the running 1.19.6 is kept")
	must(0, os.Rename(source+".away", source))

	t.Log("a change of values alone makes one revision and rolls the agents")
	before := f.daemonSet(agentName).Generation
	play = f.cilium("version: 1.19.6, mtu: 1400, wait: 120")
	f.Run(play).WantChanged("with new values", `+  mtu: "1400"`)
	f.LeavesAlone(play)
	f.wantHistory("superseded deployed")
	f.Want("the agents' generation", f.daemonSet(agentName).Generation, before+1)

	play = f.cilium("version: 1.20.0, wait: 120")
	f.Want("previous_version", f.Run(play).WantChanged("from 1.19.6 to 1.20.0", "known fault").Value("previous_version"), "1.19.6")
	f.LeavesAlone(play)
	f.Refuses(f.cilium("version: 1.18.12"), "skips a minor version", "go to the latest 1.19 first")
}

func TestUpstreamChartForEachDistribution(t *testing.T) {
	upstreamData(t)
	for _, c := range []struct {
		arguments, serviceHost string
		config                 []string
	}{
		{"distribution: k3s, version: 1.20.0, cluster_cidr: '10.50.0.0/16,2001:db8:42::/56', api_vip: '2001:db8:7::a'", "2001:db8:7::a:6443",
			[]string{"cluster-pool-ipv4-cidr=10.50.0.0/16", "cluster-pool-ipv6-cidr=2001:db8:42::/56", "cni-exclusive=true", "envoy-xds-mode=split"}},
		{"distribution: rke2, version: 1.20.0", "127.0.0.1:6443", []string{"ipam=kubernetes", "cluster-pool-ipv4-cidr=", "cni-exclusive=false", "kube-proxy-replacement=true"}},
		{"distribution: kubeadm, version: 1.18.12", ":", []string{"cluster-pool-ipv4-cidr=10.244.0.0/16", "kube-proxy-replacement=false"}},
	} {
		f := newFixture(t).preferUpstream()
		out := f.Run(f.cilium(c.arguments)).WantChanged("ca.key: (hidden)")
		if strings.Contains(out.String(), "LS0tLS1CRUdJTi") { // how any PEM block starts in base64
			t.Errorf("%s: the diff shows a key", c.arguments)
		}
		f.wantConfig(c.config...)
		f.Want("the API's address", f.serviceHost(), c.serviceHost)
		f.Want("Envoys rolled at once", f.daemonSet(envoyName).Spec.UpdateStrategy.RollingUpdate.MaxUnavailable, 1)
		f.Want("operators", *f.operator().Spec.Replicas, 2)
		f.LeavesAlone(f.cilium(c.arguments))
	}
}

func TestUnknownKeysInUpstreamsChart(t *testing.T) {
	chart := must(helm.LoadChart(must(os.ReadFile(filepath.Join(upstreamData(t), "cilium/cilium-1.20.0.tgz")))))
	values := helm.Values{}
	for _, path := range strings.Fields(`mtu hubble.relay.enable operator.replica bpf.masquerade bpf.masqerade nodeSelector.zone podLabels.team extraConfig.anything
		resources.limits.cpu operator.nodeSelector.zone ipam.operator.clusterPoolIPv4MaskSize upgradeCompatibility envoy.xdsMode k8sServiceLookupNamespace`) {
		values.Set(path, "x")
	}
	const want = "[{bpf.masqerade masquerade} {hubble.relay.enable enabled} {mtu MTU} {operator.replica replicas}]"
	if got := fmt.Sprint(chart.UnknownKeys(values)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestValuesAreCheckedAgainstTheChart(t *testing.T) {
	f := newFixture(t)
	f.Refuses(f.cilium("version: 1.19.6, helm_values: {MTU: large}"), "the values do not fit chart cilium 1.19.6", "MTU")
	play := f.cilium("version: 1.19.6, helm_values: {mtu: 1400}")
	const warning = "does not know the helm_values key mtu, and ignores it; did you mean MTU?"
	f.Run(play).WantChanged(warning)
	f.LeavesAlone(play, warning)
}

func TestTheDiffHidesSecretData(t *testing.T) {
	f := newFixture(t)
	log := f.Run(f.cilium("version: 1.19.6, helm_values: {password: hunter1}")).WantChanged("password: (hidden)").String() +
		f.Run(f.cilium("version: 1.19.6, helm_values: {password: hunter2}")).WantChanged("password: (hidden, changed)").String()
	if strings.Contains(log, "hunter") {
		t.Error(log)
	}
}

func TestTheChartIsVerified(t *testing.T) {
	f := newFixture(t)
	f.Refuses(f.cilium("version: 1.19.7"), "get the chart cilium", "cilium-1.19.7.tgz")
	f.Write("source/cilium/1.19.6/cilium-1.19.6.tgz", string(standInChart("1.19.5")))
	f.Refuses(f.cilium("version: 1.19.6"), "nothing was installed")
	must(0, os.Remove(filepath.Join(f.Dir, "source/cilium/1.19.6/index.yaml")))
	f.Refuses(f.cilium("version: 1.19.6"), "it holds chart cilium 1.19.5")
	f.Write("source/cilium/1.19.6/cilium-1.19.6.tgz", string(standInChart("1.19.6")))
	f.Check(f.cilium("version: 1.19.6")).WantChanged("digest is unchecked")
}

func TestAWaitThatFailsNamesTheState(t *testing.T) {
	f := newFixture(t)
	f.api.SimulateRollouts(t, 1)
	pods := f.api.CoreV1().Pods(ciliumNamespace)
	pod := must(pods.Create(t.Context(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "cilium-x", Labels: map[string]string{"k8s-app": "cilium"}},
		Spec: corev1.PodSpec{NodeName: "b", Containers: []corev1.Container{{Name: "cilium-agent", Image: "registry.invalid/cilium"}}}}, metav1.CreateOptions{}))
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "cilium-agent", State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff"}}}}
	must(pods.UpdateStatus(t.Context(), pod, metav1.UpdateOptions{}))

	f.Run(f.cilium("version: 1.19.6")).WantChanged()
	f.Refuses(f.cilium("version: 1.19.6, wait: 3"), "gave up after 3s", "DaemonSet kube-system/cilium: 1 of 2 pods ready", "pod cilium-x on b: container cilium-agent is in ImagePullBackOff")
	f.wantHistory("deployed")
}

func TestADeletedAgentComesBack(t *testing.T) {
	f := newFixture(t)
	play := f.cilium("version: 1.19.6")
	f.Run(play).WantChanged()
	must(0, f.api.AppsV1().DaemonSets(ciliumNamespace).Delete(t.Context(), agentName, metav1.DeleteOptions{}))
	f.Converge(play).WantOK("apply release cilium 1.19.6 again")
	f.Want("the API's address", f.serviceHost(), "192.0.2.10:6443")
}
