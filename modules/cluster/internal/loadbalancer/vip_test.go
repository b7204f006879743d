package loadbalancer

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/manifests"
)

const (
	staticPodFile       = "/etc/kubernetes/manifests/kube-vip.yaml"
	adminKubeconfig     = "/etc/kubernetes/admin.conf"
	bootstrapKubeconfig = "/etc/kubernetes/super-admin.conf"
)

// hold simulates the address on the first server, with something behind it at the API's port.
func (f *fixture) hold() (release func()) {
	f.Hosts[0].Run(f.t, f.addressed(`ip address add NET.200/32 dev eth0; systemd-run --quiet --unit=api --socket-property=ListenStream=6443 sleep infinity`))
	return func() {
		f.Hosts[0].Run(f.t, f.addressed(`ip address delete NET.200/32 dev eth0; systemctl stop api.socket api.service || true`))
	}
}

func TestTheDaemonSet(t *testing.T) {
	f := newFixture(t)
	play := func(arguments string) string {
		return f.play("node1", "kube_vip", "distribution: k3s, kubeconfig: "+f.api.Kubeconfig+", "+arguments)
	}
	f.refuses(play("api_vip: 198.51.100.7"), "is in none of the networks of node1", "of node2")
	f.refuses(play("api_vip: NET.200, interface: eth9"), "node1 has no link eth9")
	f.refuses(play("api_vip: NET.13"), "another machine answers at api_vip NET.13")
	release := f.hold()
	f.refuses(play("api_vip: NET.200"), "is already on eth0 of node1", "set kube_vip to false")
	release()

	f.Converge(play("api_vip: NET.200, version: 1.1.0, wait: 0"))
	sets := f.api.AppsV1().DaemonSets("kube-system")
	template := must(sets.Get(t.Context(), vipDaemonSet, metav1.GetOptions{})).Spec.Template
	for name, want := range map[string]string{"address": "NET.200", "vip_subnet": "32", "vip_interface": "eth0", "svc_enable": "",
		"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": "6443"} {
		f.want(name, manifests.Variable(template.Spec.Containers, name), want)
	}
	for request, want := range map[string]string{"update coordination.k8s.io leases kube-system": "true", "create coordination.k8s.io leases kube-system": "true",
		"update coordination.k8s.io leases kube-node-lease": "false", "watch  nodes ": "true", "update  services default": "false", "get  secrets kube-system": "false"} {
		words := strings.Split(request, " ")
		review := must(f.api.AuthorizationV1().SubjectAccessReviews().Create(t.Context(), &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User:               "system:serviceaccount:kube-system:kube-vip",
			ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: words[0], Group: words[1], Resource: words[2], Namespace: words[3]}}}, metav1.CreateOptions{}))
		f.want(request, review.Status.Allowed, want)
	}

	t.Log("the wait wants this node's pod, whose status is simulated, and then the address")
	f.refuses(play("api_vip: NET.200, wait: 2"), "the node has no pod", "kube-vip:v1.1.0")
	pods, pod := f.api.CoreV1().Pods("kube-system"), &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Name, pod.Spec.NodeName = "kube-vip-1", "node1"
	pod = must(pods.Create(t.Context(), pod, metav1.CreateOptions{}))
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	must(pods.UpdateStatus(t.Context(), pod, metav1.UpdateOptions{}))
	f.refuses(play("api_vip: NET.200, wait: 3"), "waiting for the API at NET.200:6443")
	defer f.hold()()
	f.Run(play("api_vip: NET.200")).WantUnchanged()
	f.Run(play("api_vip: NET.200, version: 1.2.3, wait: 2")).WantFailed("update DaemonSet", "the node has no pod with the wanted settings")

	f.refuses(play("api_vip: NET.201"), "kube-vip holds NET.200")
	must(sets.Patch(t.Context(), vipDaemonSet, types.MergePatchType, []byte(`{"spec": {"template": {"metadata": {"labels": {"`+managedByLabel+`": null}}}}}`), metav1.PatchOptions{}))
	f.refuses(play("api_vip: NET.200"), "installed by other means")
}

// Empty files stand in for what kubeadm writes.
func TestTheStaticPod(t *testing.T) {
	f := newFixture(t)
	first, second := f.Hosts[0], f.Hosts[1]
	defer first.Run(t, "rm -rf /etc/kubernetes")
	defer second.Run(t, "rm -rf /etc/kubernetes")
	play := func(host, arguments string) string {
		return f.play(host, "kube_vip", "distribution: kubeadm, api_vip: NET.200, wait: 0, "+arguments)
	}
	const mounted = `sed -n 's/^ *path: //p' ` + staticPodFile
	f.Check(play("node1", "")).WantOK("not a server yet")
	f.Run(play("node2", "founding: true")).WantUnchanged()
	f.Run(play("node1", "founding: true, image: mirror.example/kube-vip:v1.0.0")).WantChanged()
	f.want("during init", first.Run(t, mounted), bootstrapKubeconfig)

	t.Log("an interrupted init keeps the founder's rights, and a finished one gives them up for good")
	first.Run(t, `touch "$@"`, adminKubeconfig, bootstrapKubeconfig)
	f.Run(play("node1", "founding: true")).WantUnchanged()
	f.Converge(play("node1", ""))
	f.Run(play("node1", "founding: true")).WantUnchanged()
	f.want("after init", first.Run(t, mounted), adminKubeconfig)

	t.Log("a server that joins gets the others' image, while they hold the address")
	defer f.hold()()
	second.Write(t, adminKubeconfig, "")
	f.Converge(play("node2", ""))
	f.want("the second server's pod", second.Read(t, staticPodFile), first.Read(t, staticPodFile))

	t.Log("a rebuilt first server has no founder's file to wait for")
	first.Run(t, "rm -r /etc/kubernetes")
	f.Run(play("node1", "founding: true")).WantUnchanged()

	second.Write(t, staticPodFile, "kind: Pod\n")
	f.refuses(play("node2", ""), "is not one that this release wrote")
}

// server reads links like "*eth0=192.0.2.11/24", where * marks the default route's. Without any it is down.
func server(links string) cluster.Machine {
	m := cluster.Machine{Host: "s"}
	if links == "" {
		m.Unread = fmt.Errorf("down")
	}
	for word := range strings.FieldsSeq(links) {
		link, prefix, _ := strings.Cut(strings.TrimPrefix(word, "*"), "=")
		m.Network.Addresses = append(m.Network.Addresses, cluster.Address{Link: link, Prefix: netip.MustParsePrefix(prefix)})
		if word[0] == '*' {
			m.Network.Routes = append(m.Network.Routes, cluster.Route{To: netip.MustParsePrefix("0.0.0.0/0"), Link: link})
		}
	}
	return m
}

func TestOneLinkForAllServers(t *testing.T) {
	for _, c := range []struct {
		servers string
		unnamed bool
		want    string
	}{
		{"*wan=198.51.100.1/24 lan=192.0.2.11/24,lan=192.0.2.12/24", false, "lan<nil>"},
		{"*wide=192.0.0.1/16 lan=192.0.2.11/24 moved=192.0.2.50/32", false, "lan<nil>"},
		{"*eth0=192.0.2.11/24,*eno1=192.0.2.12/24", false, "<nil>"},
		{"*eth0=192.0.2.11/24,", true, "<nil>"},
		{"*eth0=192.0.2.11/24,", false, "eth0<nil>"},
		{"*eth0=192.0.2.11/24,*eth0=198.51.100.2/24 eth1=192.0.2.12/24", false, "the servers reach 192.0.2.50 through differently named links"},
		{"*eth0=192.0.2.50/24", false, "api_vip 192.0.2.50 is in none of the networks of s"},
	} {
		var servers []cluster.Machine
		for links := range strings.SplitSeq(c.servers, ",") {
			servers = append(servers, server(links))
		}
		link, err := sharedLink(servers, netip.MustParseAddr("192.0.2.50"), "", c.unnamed)
		if got := link + fmt.Sprint(err); !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: got %s, want %s", c.servers, got, c.want)
		}
	}
}

func TestVIPArguments(t *testing.T) {
	for want, a := range map[string]vipArgs{
		"<nil>": {APIVIP: "[2001:db8:7::a]"}, "not an address that a host can have": {APIVIP: "127.0.0.1"}, "api.example.com": {APIVIP: "api.example.com"},
		"too old": {APIVIP: "192.0.2.10", VIPSpec: cluster.VIPSpec{Version: "0.8.9"}}, "not both": {APIVIP: "192.0.2.10", VIPSpec: cluster.VIPSpec{Version: "1.2.3", Image: "a"}},
	} {
		if got := fmt.Sprint(a.Validate()); !strings.Contains(got, want) {
			t.Errorf("%+v: got %s, want %s", a, got, want)
		}
	}
	pod := vipSettings{address: must(cluster.ParseVIP("[2001:db8:7::a]"))}.pod()
	if got := manifests.Variable(pod.Spec.Containers, "address") + "/" + manifests.Variable(pod.Spec.Containers, "vip_subnet"); got != "2001:db8:7::a/128" {
		t.Errorf("got %s", got)
	}
}
