package cni

import (
	"context"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"example.com/runner/internal/testing/simulated"
	"example.com/runner/modules/cluster/internal/manifests"
)

// withCalico publishes stand-ins for three releases' manifests. The operator is simulated.
func (f *fixture) withCalico() *fixture {
	f.api.RemoveWorkloads(f.t, tigeraOperator)
	var crds string
	for kind, plural := range map[string]string{"Installation": "installations", "APIServer": "apiservers", "Goldmane": "goldmanes", "Whisker": "whiskers", "TigeraStatus": "tigerastatuses"} {
		crds += simulated.CRD(tigeraGroup, "v1", "Cluster", kind, plural)
	}
	for _, version := range []string{"v3.30.2", "v3.31.7", "v3.32.1"} {
		f.Write("source/calico/"+version+"/operator-crds.yaml", crds)
		f.Write("source/calico/"+version+"/tigera-operator.yaml", simulated.Workload("Deployment", tigeraOperator, tigeraOperator, "operator:"+version))
	}
	simulated.Repeat(f.t, 200*time.Millisecond, func(ctx context.Context) error { return simulated.CalicoOperator(ctx, f.api.Dynamic) })
	return f
}

func (f *fixture) calico(arguments string) string {
	return f.task("calico_install", "distribution: k3s, "+arguments)
}

func (f *fixture) installation() *manifests.Object {
	return must(simulated.Tigera(f.api.Dynamic, "installations").Get(f.t.Context(), "default", metav1.GetOptions{}))
}

func TestCalicoFromUpstreamsManifests(t *testing.T) {
	upstreamData(t)
	f := newFixture(t).withCalico()
	for _, name := range []string{"calico/v3.32.1/operator-crds.yaml", "calico/v3.32.1/tigera-operator.yaml"} {
		text, _ := simulated.Upstream(t, name)
		f.Write("source/"+name, text)
	}
	f.api.SimulateRollouts(t, 2)
	play := f.calico("interface: '^eth0$', cluster_cidr: '10.50.0.0/16,2001:db8:42::/56', mtu: 1450")
	audit := f.api.Audit(t)
	f.Check(play).WantChanged("create CustomResourceDefinition installations.operator.tigera.io", "create Installation default", "create Whisker default")
	audit.WantNoWrites(t)
	f.Run(play).WantChanged()
	f.Want("the network", manifests.Field[manifests.Fields](f.installation(), "spec.calicoNetwork"), "map[containerIPForwarding:Enabled ipPools:["+
		"map[allowedUses:[Workload Tunnel] blockSize:26 cidr:10.50.0.0/16 disableBGPExport:false encapsulation:VXLANCrossSubnet name:default-ipv4-ippool natOutgoing:Enabled nodeSelector:all()] "+
		"map[allowedUses:[Workload Tunnel] blockSize:122 cidr:2001:db8:42::/56 disableBGPExport:false encapsulation:VXLANCrossSubnet name:default-ipv6-ippool natOutgoing:Enabled nodeSelector:all()]] "+
		"mtu:1450 nodeAddressAutodetectionV4:map[interface:^eth0$] nodeAddressAutodetectionV6:map[interface:^eth0$]]")
	f.LeavesAlone(play)
	f.Refuses(f.calico("installation: {calicoNetwork: {bgp: Sometimes}}"), `Unsupported value: "Sometimes"`)
	f.Refuses(f.calico("installation: {calicoNetwerk: {}}"), "calicoNetwerk")
}

func TestCalicoOverItsLife(t *testing.T) {
	f := newFixture(t).withCalico()
	f.Refuses(f.calico("version: 3.29.4"), "too old")
	f.Refuses(f.calico("cluster_cidr: 10.0.0.0/8"), "overlaps the service range")
	f.Refuses(f.calico("version: 3.31.0"), "get Calico's manifests")

	t.Run("the wait says what is degraded", func(t *testing.T) {
		f.api.SimulateRollouts(t, 1)
		f.Run(f.calico("version: 3.31.7, wait: 0")).WantChanged()
		for deadline := time.Now().Add(2 * time.Minute); ; {
			log := f.Run(f.calico("wait: 1")).WantFailed("gave up").String()
			if strings.Contains(log, "TigeraStatus calico: Degraded is True: PodFailure 1 of 2 agents run") {
				break
			} else if time.Now().After(deadline) {
				t.Fatal(log)
			}
		}
	})
	f.api.SimulateRollouts(t, 2)
	f.Want("the version that is kept", f.Run(f.calico("")).WantUnchanged().Value("version"), "v3.31.7")
	f.LeavesAlone(f.calico("cluster_cidr: 10.60.0.0/16"), "keeping the running pool 10.42.0.0/16")
	f.Refuses(f.calico("version: 3.30.2"), "is a downgrade")
	f.Refuses(f.cilium("version: 1.20.0"), "already has a pod network, in DaemonSet kube-system/calico-node")

	t.Log("CRDs that the operator has rewritten are applied again only for another version")
	must(f.api.Dynamic.Resource(crdResource).Patch(t.Context(), "whiskers."+tigeraGroup, types.JSONPatchType,
		[]byte(`[{"op": "add", "path": "/spec/versions/0/deprecated", "value": true}]`), metav1.PatchOptions{}))
	f.LeavesAlone(f.calico(""))
	f.Converge(f.calico("version: 3.32.1")).WantOK("update CustomResourceDefinition whiskers", "update Deployment tigera-operator/tigera-operator")
	f.Want("the reported version", manifests.Field[string](f.installation(), "status.calicoVersion"), "v3.32.1")

	f.Converge(f.calico("encapsulation: VXLAN, whisker: false")).WantOK("+      encapsulation: VXLAN\n", "delete Whisker default", "delete Goldmane default")
	f.LeavesAlone(f.calico("whisker: false"))

	f.kubeconfig = f.api.Denied(t, "get", "installations")
	f.Refuses(f.calico(""), "denied (403)")
	f.kubeconfig = f.api.Kubeconfig
	must(f.api.AppsV1().Deployments(tigeraOperator).Patch(t.Context(), tigeraOperator, types.MergePatchType,
		[]byte(`{"metadata": {"annotations": {"meta.helm.sh/release-name": "rke2-calico"}}}`), metav1.PatchOptions{}))
	f.Refuses(f.calico(""), "belongs to the Helm release rke2-calico")
}

func TestCalicoIsNotInstalledBesideCilium(t *testing.T) {
	f := newFixture(t).withCalico()
	f.Run(f.cilium("version: 1.20.0")).WantChanged()
	f.Refuses(f.calico(""), "already has a pod network, in DaemonSet kube-system/cilium")
}
