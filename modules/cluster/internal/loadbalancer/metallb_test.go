package loadbalancer

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"example.com/runner/internal/testing/simulated"
	"example.com/runner/modules/cluster/internal/manifests"
)

// publishMetalLB takes upstream's manifest if it is at hand, and reports whether it is.
func (f *fixture) publishMetalLB(edit func(*manifests.Object)) bool {
	const name = "metallb/v0.16.1/metallb-native.yaml"
	text, upstream := simulated.Upstream(f.t, name)
	if !upstream {
		text = simulated.CRD(metalGroup, "v1beta1", "Namespaced", poolKind, "ipaddresspools") + simulated.CRD(metalGroup, "v1beta1", "Namespaced", advertisementKind, "l2advertisements") +
			simulated.Workload(controller.Kind, metalNamespace, controller.Name, "controller:v0.16.1") + simulated.Workload(speaker.Kind, metalNamespace, speaker.Name, "speaker:v0.16.1")
	}
	var edited string
	for _, o := range must(manifests.Parse(text)) {
		edit(o)
		edited += "---\n" + string(must(yaml.Marshal(o)))
	}
	f.Write("source/"+name, edited)
	f.api.RemoveWorkloads(f.t, metalNamespace)
	f.t.Cleanup(func() {
		must(0, f.api.AdmissionregistrationV1().ValidatingWebhookConfigurations().DeleteCollection(context.Background(), metav1.DeleteOptions{}, metav1.ListOptions{}))
	})
	return upstream
}

// withWebhook points the webhooks at a stand-in on loopback, which fails its first calls as a starting controller does.
func (f *fixture) withWebhook(calls *atomic.Int32) func(*manifests.Object) {
	webhook := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		err := json.NewDecoder(r.Body).Decode(&review)
		// However often the task plans, three failures are left for its writes.
		spared := err == nil && *review.Request.DryRun && calls.Load() >= 0
		if err != nil || !spared && calls.Add(1) <= 3 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
		w.Header().Set("Content-Type", "application/json")
		must(0, json.NewEncoder(w).Encode(review))
	}))
	f.t.Cleanup(webhook.Close)
	return func(o *manifests.Object) {
		for _, hook := range manifests.Field[[]any](o, "webhooks") {
			hook.(manifests.Fields)["clientConfig"] = manifests.Fields{"url": webhook.URL, "caBundle": pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: webhook.Certificate().Raw})}
		}
	}
}

func (f *fixture) metalLB(arguments string) string {
	return f.play("node1", "metallb_install", "distribution: kubeadm, artifact_source: source, kubeconfig: "+f.api.Kubeconfig+", "+arguments)
}

func (f *fixture) wantSpecs(resource, want string) {
	f.t.Helper()
	var specs []any
	for _, o := range must(f.api.Dynamic.Resource(schema.GroupVersionResource{Group: metalGroup, Version: "v1beta1", Resource: resource}).List(f.t.Context(), metav1.ListOptions{})).Items {
		delete(o.Object["spec"].(manifests.Fields), "avoidBuggyIPs") // upstream's CRD has a default for it
		specs = append(specs, o.GetName(), o.Object["spec"])
	}
	f.want(resource, specs, want)
}

func TestMetalLBOverItsLife(t *testing.T) {
	f := newFixture(t)
	var calls atomic.Int32
	upstream := f.publishMetalLB(f.withWebhook(&calls))
	f.api.AddNode(t, "server", func(node *corev1.Node) {
		node.Labels = map[string]string{corev1.LabelNodeExcludeBalancers: ""}
		node.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeHostName, Address: "server"}, {Type: corev1.NodeInternalIP, Address: "192.0.2.7"}}
	})
	f.refuses(f.metalLB("pools: [{addresses: [NET.0/24, 192.0.2.0/28]}]"), "holds the address NET.13 of node3", "holds the address 192.0.2.7 of server", "holds the router")
	f.refuses(f.metalLB("api_vip: NET.200, pools: [{addresses: [NET.200-NET.210, 10.96.0.0/24]}]"), "holds api_vip NET.200", "overlaps the service range")

	t.Log("no pool is tried before the controller is up; its status is simulated")
	const two = "pools: [{addresses: [NET.200-NET.210]}, {name: fixed, addresses: [NET.220, '2001:db8::/126'], auto_assign: false, interfaces: [eth0]}]"
	audit := f.api.Audit(t)
	f.Check(f.metalLB(two)).WantChanged("create IPAddressPool metallb-system/fixed")
	audit.WantNoWrites(t)
	f.Run(f.metalLB(two + ", wait: 5")).WantFailed("waiting for MetalLB's controller")
	f.wantSpecs("ipaddresspools", "[]")
	f.api.SimulateRollouts(t, 2)
	calls.Store(-4) // as many again fail while it plans
	audit = f.api.Audit(t)
	f.Run(f.metalLB(two)).WantChanged()
	if writes := audit.Writes(t); upstream && len(slices.Compact(slices.Clone(writes))) == len(writes) {
		t.Errorf("no write was tried again: %q", writes)
	}
	audit = f.api.Audit(t)
	f.Run(f.metalLB(two)).WantUnchanged()
	audit.WantNoWrites(t)
	f.wantSpecs("ipaddresspools", "[default map[addresses:[NET.200-NET.210] autoAssign:true] fixed map[addresses:[NET.220-NET.220 2001:db8::-2001:db8::3] autoAssign:false]]")
	f.wantSpecs("l2advertisements", "[default map[ipAddressPools:[default]] fixed map[interfaces:[eth0] ipAddressPools:[fixed]]]")
	speakers := must(f.api.AppsV1().DaemonSets(metalNamespace).Get(t.Context(), speaker.Name, metav1.GetOptions{}))
	f.want("the only node announces", slices.Contains(speakers.Spec.Template.Spec.Containers[0].Args, "--ignore-exclude-lb"), "true")

	t.Log("a pool goes only when no Service has an address of it")
	const one = "pools: [{addresses: [NET.200-NET.210]}]"
	services := f.api.CoreV1().Services("default")
	web := must(services.Create(t.Context(), &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: "web"},
		Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer, Ports: []corev1.ServicePort{{Port: 80}}}}, metav1.CreateOptions{}))
	web.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: f.addressed("NET.220")}}
	must(services.UpdateStatus(t.Context(), web, metav1.UpdateOptions{}))
	f.refuses(f.metalLB(one), "the Service default/web has the address NET.220")
	f.refuses(f.metalLB("pools: [{addresses: [NET.200-NET.220]}]"), "holds the cluster's pool fixed")
	must(0, services.Delete(t.Context(), "web", metav1.DeleteOptions{}))
	f.Run(f.metalLB(one)).WantChanged("delete IPAddressPool metallb-system/fixed")
	f.wantSpecs("l2advertisements", "[default map[ipAddressPools:[default]]]")

	f.refuses(f.metalLB(one+", version: 0.15.2"), "is a downgrade")
	must(f.api.CoreV1().ConfigMaps("kube-system").Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "kube-proxy"},
		Data: map[string]string{"config.conf": "mode: ipvs\nipvs: {strictARP: false}"}}, metav1.CreateOptions{}))
	f.refuses(f.metalLB(one), "without strictARP")
}

func TestMalformedPools(t *testing.T) {
	for want, pools := range map[string][]pool{
		`"192.0.2.9-192.0.2.1" is not a range`:                        {{Name: "a", Addresses: []string{"192.0.2.9-192.0.2.1"}}},
		`"192.0.2.1-2001:db8::1" is not`:                              {{Name: "a", Addresses: []string{"192.0.2.1-2001:db8::1"}}},
		`"192.0.2.200-220" is not`:                                    {{Name: "a", Addresses: []string{"192.0.2.200-220"}}},
		"pool a has no addresses":                                     {{Name: "a"}},
		"cannot name a pool":                                          {{Name: "My pool", Addresses: []string{"192.0.2.1"}}},
		"two pools are named a":                                       {{Name: "a", Addresses: []string{"192.0.2.1"}}, {Name: "a", Addresses: []string{"192.0.2.2"}}},
		"pool b (192.0.2.3-192.0.2.9) overlaps pool a (192.0.2.0/30)": {{Name: "a", Addresses: []string{"192.0.2.0/30"}}, {Name: "b", Addresses: []string{"192.0.2.3-192.0.2.9"}}},
	} {
		if err := (metalArgs{Pools: pools, Wait: time.Second}).Validate(); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestSpansAgreeWithPrefixes(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	network := func() netip.Prefix {
		format := []string{"192.0.%d.%d", "2001:db8::%x:%x"}[random.IntN(2)]
		address := netip.MustParseAddr(fmt.Sprintf(format, random.IntN(2), random.IntN(256)))
		return netip.PrefixFrom(address, address.BitLen()-random.IntN(20))
	}
	for range 5000 {
		a, b := network(), network()
		x, y := must(parseSpan(a.String())), must(parseSpan(b.String()))
		if x.overlaps(y) != a.Overlaps(b) || x.holds(b.Addr()) != a.Contains(b.Addr()) || must(parseSpan(x.String())) != x {
			t.Fatalf("%s is %s, and %s is %s", a, x, b, y)
		}
	}
}

func TestServiceLBMustBeOffOnEveryServer(t *testing.T) {
	f := newFixture(t)
	play := strings.Replace(f.metalLB("pools: [{name: a, addresses: [192.0.2.1]}]"), "kubeadm", "k3s", 1)
	f.Write("host_vars/node1.yaml", "disable: [traefik, servicelb]")
	f.refuses(play, "node2's ServiceLB would claim the same Services", "add servicelb to disable")
	f.Write("host_vars/node2.yaml", "server_config: {disable: 'traefik,servicelb'}")
	f.publishMetalLB(func(*manifests.Object) {})
	f.Check(play).WantChanged()
}
