package cni

import (
	"strings"
	"testing"

	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"example.com/runner/internal/testing/apiserver"
	"example.com/runner/modules/cluster/internal/helm"
)

// Every row starts from a Cilium that runs with settings which the inventory no longer has.
func TestTheReleaseTable(t *testing.T) {
	const refused = ""
	for _, row := range []struct{ before, after string }{
		{"", "deployed"},
		{"deployed", "superseded deployed"},
		{"deployed failed", "superseded failed deployed"},
		{"superseded", "superseded deployed"},
		{"failed", "deployed"},
		{"pending-install", "deployed"},
		{"superseded uninstalling", "deployed"},
		{"superseded uninstalled", "deployed"},
		{"deployed pending-install", refused},
		{"deployed pending-upgrade", refused},
		{"deployed pending-rollback", refused},
		{"failed pending-upgrade", refused},
		{"failed pending-rollback", refused},
	} {
		t.Run(row.before, func(t *testing.T) {
			f := newFixture(t)
			f.Run(f.cilium("version: 1.19.6, cluster_cidr: 10.50.0.0/16, api_vip: 192.0.2.77, operator_replicas: 3")).WantChanged()
			agents := f.daemonSet(agentName).UID
			f.rewriteHistory(row.before)
			play := f.cilium("version: 1.19.6, mtu: 1400, cluster_cidr: 10.42.0.0/16, ipam_mode: kubernetes")
			if row.after == refused {
				f.Refuses(play, "delete Secret kube-system/sh.helm.release.v1.cilium.v2")
				return
			}
			if !strings.Contains(row.before, "deployed") {
				f.Refuses(f.cilium("version: 1.19.6, state: upgraded"), "no deployed revision")
			}
			f.Run(play).WantChanged("keeping the running pool 10.50.0.0/16", "keeping the running cluster-pool")
			f.wantHistory(row.after)
			f.wantConfig("mtu=1400", "ipam=cluster-pool", "cluster-pool-ipv4-cidr=10.50.0.0/16")
			f.Want("the API's address", f.serviceHost(), "192.0.2.77:6443")
			f.Want("operators", *f.operator().Spec.Replicas, 3)
			f.Want("the agents' DaemonSet", f.daemonSet(agentName).UID, agents)
			f.LeavesAlone(strings.Replace(play, "mtu:", "state: upgraded, mtu:", 1))
		})
	}
}

func TestAFailedUpgradeIsRetriedWithTheSameValues(t *testing.T) {
	f := newFixture(t)
	f.Run(f.cilium("version: 1.19.6")).WantChanged()
	f.rewriteHistory("deployed failed")
	f.Converge(f.cilium("version: 1.19.6")).WantOK("again, as revision 2 is failed")
}

func TestAReinstallRemovesWhatOnlyTheOldReleaseHad(t *testing.T) {
	f := newFixture(t)
	f.Run(f.cilium("version: 1.19.6, helm_values: {extra: true}")).WantChanged()
	f.rewriteHistory("failed")
	f.kubeconfig = f.api.Denied(t, "delete", "configmaps")
	f.Run(f.cilium("version: 1.19.6")).WantFailed("denied (403)", "delete ConfigMap kube-system/cilium-extra")
	f.wantHistory("failed")
	f.kubeconfig = f.api.Kubeconfig
	f.Run(f.cilium("version: 1.19.6")).WantChanged("afresh")
	if _, err := f.api.CoreV1().ConfigMaps(ciliumNamespace).Get(t.Context(), "cilium-extra", metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		t.Errorf("cilium-extra: %v", err)
	}
}

func TestALeftoverConfigMapIsKept(t *testing.T) {
	f := newFixture(t)
	configMaps := f.api.CoreV1().ConfigMaps(ciliumNamespace)
	must(configMaps.Create(t.Context(), &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: configName, Annotations: map[string]string{helm.OwnerAnnotation: "rke2-cilium"}},
		Data:       map[string]string{"cluster-pool-ipv4-cidr": "10.60.0.0/16 10.61.0.0/16", "cluster-pool-ipv4-mask-size": "25"}}, metav1.CreateOptions{}))
	play := f.cilium("distribution: rke2, version: 1.19.6")
	f.Refuses(play, "belongs to the Helm release rke2-cilium")
	must(configMaps.Patch(t.Context(), configName, types.MergePatchType, []byte(`{"metadata": {"annotations": null}}`), metav1.PatchOptions{}))
	f.Converge(play)
	f.wantConfig("ipam=cluster-pool", "cluster-pool-ipv4-cidr=10.60.0.0/16 10.61.0.0/16", "cluster-pool-ipv4-mask-size=25")
}

func TestAnotherToolsValuesOutliveOurUpgrades(t *testing.T) {
	f := newFixture(t)
	f.Run(f.cilium("version: 1.19.6, helm_values: {routingMode: native}")).WantChanged()
	f.rewriteHistory("deployed", func(r *releasev1.Release) { r.ApplyMethod = "" }) // as Helm 3 and Cilium's own tool leave it
	f.LeavesAlone(f.cilium("version: 1.19.6"), "another tool installed: routingMode")
	f.Converge(f.cilium("version: 1.19.6, mtu: 1400"))
	f.Converge(f.cilium("version: 1.20.0"))
	f.wantConfig("routing-mode=native", "mtu=")
	f.Converge(f.cilium("version: 1.20.0, helm_values: {routingMode: tunnel}"))
	f.Converge(f.cilium("version: 1.20.0"))
	f.wantConfig("routing-mode=tunnel")
}

func TestThePoolCanOnlyGrow(t *testing.T) {
	f := newFixture(t)
	f.Run(f.cilium("version: 1.19.6")).WantChanged()
	pools := func(list string) string {
		return f.cilium("version: 1.19.6, helm_values: {ipam: {operator: {clusterPoolIPv4PodCIDRList: " + list + "}}}")
	}
	f.Refuses(pools("[10.50.0.0/16]"), "would change the running pool 10.42.0.0/16 to 10.50.0.0/16")
	f.Refuses(pools("[10.42.0.0/16, 10.43.0.0/16]"), "overlaps the service range")
	f.Refuses(f.cilium("version: 1.19.6, helm_values: {ipam: {mode: kubernetes}}"), "would change the IPAM mode")
	f.Converge(pools("[10.42.0.0/16, 10.50.0.0/16]"))
	f.LeavesAlone(f.cilium("version: 1.19.6"))
	f.wantConfig("cluster-pool-ipv4-cidr=10.42.0.0/16 10.50.0.0/16")
}

func TestOnlyA404IsMissing(t *testing.T) {
	f := newFixture(t)
	f.Run(f.cilium("version: 1.19.6")).WantChanged()
	for _, c := range [][3]string{
		{"list", "secrets", "look up release cilium"},
		{"get", "secrets", "read Secret kube-system/sh.helm.release.v1.cilium.v1"},
		{"get", "configmaps", "read ConfigMap cilium-config"},
		{"get", "daemonsets", "read DaemonSet cilium"},
		{"get", "deployments", "read Deployment cilium-operator"},
		{"list", "nodes", "list the nodes"},
		{"list", "customresourcedefinitions", "list the CRDs"},
	} {
		f.kubeconfig = f.api.Denied(t, c[0], c[1])
		f.Refuses(f.cilium("version: 1.20.0, gateway_api: true"), c[2]+": denied (403)")
	}

	f.rewriteHistory("failed")
	f.kubeconfig = f.api.Denied(t, "delete", "secrets")
	f.Run(f.cilium("version: 1.19.6")).WantFailed("denied (403)", "delete Secret kube-system/sh.helm.release.v1.cilium.v1")
	f.wantHistory("failed")

	f.kubeconfig = f.Write("gone.yaml", f.api.KubeconfigText("127.0.0.1:1", apiserver.Token))
	f.Check(f.cilium("version: 1.19.6")).WantFailed("look up release cilium: the Kubernetes API did not answer")
	f.kubeconfig = f.Write("stranger.yaml", f.api.KubeconfigText(f.api.Address, "not-a-known-token"))
	f.Check(f.cilium("version: 1.19.6")).WantFailed("credentials rejected (401)")
}

func TestARevisionThatCannotBeRecordedIsNoSuccess(t *testing.T) {
	f := newFixture(t)
	f.kubeconfig = f.api.Denied(t, "update", "secrets")
	f.Run(f.cilium("version: 1.19.6")).WantFailed("could not be recorded as deployed")
	f.kubeconfig = f.api.Kubeconfig
	f.Converge(f.cilium("version: 1.19.6")).WantOK("which is pending-install")
}

func TestAnUnreadableRevisionIsNotAbsent(t *testing.T) {
	f := newFixture(t)
	f.Run(f.cilium("version: 1.19.6")).WantChanged()
	must(f.api.CoreV1().Secrets(ciliumNamespace).Patch(t.Context(), "sh.helm.release.v1.cilium.v1", types.MergePatchType, []byte(`{"stringData": {"release": "torn"}}`), metav1.PatchOptions{}))
	f.Refuses(f.cilium("version: 1.19.6"), "read Secret kube-system/sh.helm.release.v1.cilium.v1")
}
