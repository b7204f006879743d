package cni

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"example.com/runner/runner"
)

// withGatewayAPI publishes stand-ins for the Gateway API's bundles: three CRDs without schemas.
func (f *fixture) withGatewayAPI() *fixture {
	for _, name := range []string{"v1.4.0/standard", "v1.6.1/standard", "v1.6.1/experimental", "v1.6.3/standard"} {
		version, channel, _ := strings.Cut(name, "/")
		var manifest string
		for _, names := range [][2]string{{"Gateway", "gateways"}, {"GatewayClass", "gatewayclasses"}, {"HTTPRoute", "httproutes"}} {
			manifest += fmt.Sprintf(`---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: %[2]s.%[3]s
  annotations: {api-approved.kubernetes.io: unapproved, %[3]s/bundle-version: %[4]s, %[3]s/channel: %[5]s}
spec:
  group: %[3]s
  scope: Cluster
  names: {kind: %[1]s, plural: %[2]s}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`, names[0], names[1], gatewayGroup, version, channel)
		}
		f.Write("source/gateway-api/"+name+"-install.yaml", manifest)
	}
	f.awaitAdmission(f.Read("source/gateway-api/v1.4.0/standard-install.yaml"))
	return f
}

// awaitAdmission waits until the manifest's first CRD would be admitted. Upstream's bundle has a
// policy against older ones, which the API server enforces for a moment after a test has deleted it.
func (f *fixture) awaitAdmission(manifest string) {
	var crd unstructured.Unstructured
	err := yaml.Unmarshal([]byte(strings.Split(manifest, "---")[1]), &crd)
	if err == nil {
		err = runner.Until(f.t.Context(), time.Minute, "an old CRD to be admitted", func(ctx context.Context) error {
			_, err := f.api.Dynamic.Resource(crdResource).Create(ctx, &crd, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
			return err
		})
	}
	if err != nil {
		f.t.Fatal(err)
	}
}

func TestGatewayAPIComesBeforeTheChart(t *testing.T) {
	f := newFixture(t).withGatewayAPI().preferUpstream()
	f.Refuses(f.cilium("version: 1.20.0, gateway_api: true, gateway_api_version: v1.4.0"), "too old for Cilium 1.20.0, which needs v1.6.1")
	play := f.cilium("version: 1.20.0, gateway_api: true")
	f.Run(play).WantChanged("apply the CRDs of the Gateway API v1.6.1 (standard)")
	f.wantConfig("enable-gateway-api=true")
	f.Want("the operator's generation", f.operator().Generation, 1)
	f.LeavesAlone(play)
	if os.Getenv("RUNNER_UPSTREAM_DATA") != "" {
		must(f.api.Dynamic.Resource(schema.GroupVersionResource{Group: gatewayGroup, Version: "v1", Resource: "gatewayclasses"}).Get(t.Context(), "cilium", metav1.GetOptions{}))
	}
}

func TestTheOperatorRestartsOnlyWhenTheCRDsChange(t *testing.T) {
	f := newFixture(t).withGatewayAPI()
	crds := func(arguments string) string { return f.task("gateway_api_crds", arguments) }
	restartedAt := func() string { return f.operator().Spec.Template.Annotations["kubectl.kubernetes.io/restartedAt"] }
	f.Run(f.cilium("version: 1.19.6, helm_values: {gatewayAPI: {enabled: true}}")).WantChanged("the cluster lacks the Gateway API's CRDs")

	f.Want("the version that Cilium 1.19 gets", f.Converge(crds("")).WantOK("restart cilium-operator").Value("version"), "v1.4.0")
	first := restartedAt()
	f.LeavesAlone(crds("channel: experimental"), "keeping the cluster's standard")
	f.Refuses(f.cilium("version: 1.20.0, helm_values: {gatewayAPI: {enabled: true}}"), "too old for Cilium 1.20.0")

	f.Converge(f.cilium("version: 1.20.0, gateway_api: true")).WantOK("-v1.4.0 (standard)", "+v1.6.1 (standard)", "restart cilium-operator")
	if second := restartedAt(); first == "" || second == first {
		t.Errorf("restarted at %q and at %q", first, second)
	}
	f.Refuses(crds("version: v1.4.0"), "downgrade")

	t.Log("a restart that a run still owed when it died is made by the next")
	must(f.api.AppsV1().Deployments(ciliumNamespace).Patch(t.Context(), operatorName, types.MergePatchType, []byte(`{"metadata": {"annotations": {"`+restartOwed+`": "x"}}}`), metav1.PatchOptions{}))
	f.Converge(crds("")).WantOK("restart cilium-operator")

	t.Log("the debt is recorded first, and the CRD that speaks for the bundle goes last")
	audit := f.api.Audit(t)
	f.Run(crds("version: v1.6.3")).WantChanged()
	const operator, crd = "patch deployments/cilium-operator", "patch customresourcedefinitions/"
	if got := audit.Writes(t); !slices.Equal(got, []string{operator, crd + "gatewayclasses." + gatewayGroup, crd + "httproutes." + gatewayGroup, crd + probeCRD, operator}) {
		t.Errorf("got %q", got)
	}
}

func TestGatewayAPIAlone(t *testing.T) {
	f := newFixture(t).withGatewayAPI()
	crds, objects := func(arguments string) string { return f.task("gateway_api_crds", arguments) }, f.api.Dynamic.Resource(crdResource)
	f.kubeconfig = f.api.Denied(t, "patch", "customresourcedefinitions")
	f.Refuses(crds(""), "denied (403)")
	f.kubeconfig = f.api.Kubeconfig
	f.Write("source/gateway-api/v1.6.2/standard-install.yaml", f.Read("source/gateway-api/v1.4.0/standard-install.yaml"))
	f.Refuses(crds("version: v1.6.2"), "it holds the Gateway API v1.4.0")

	f.Converge(crds("channel: experimental")).WantOK("v1.6.1 (experimental)")
	f.Want("channel", f.Run(crds("")).WantUnchanged().Value("channel"), "experimental")

	t.Log("one CRD of another version is put right")
	must(objects.Patch(t.Context(), "httproutes."+gatewayGroup, types.MergePatchType, []byte(`{"metadata": {"annotations": {"`+versionAnnotation+`": "v1.4.0"}}}`), metav1.PatchOptions{}))
	f.Converge(crds(""))

	must(objects.Patch(t.Context(), probeCRD, types.MergePatchType, []byte(`{"metadata": {"annotations": {"meta.helm.sh/release-name": "traefik-crd"}}}`), metav1.PatchOptions{}))
	f.LeavesAlone(crds(""))
	f.Refuses(crds("version: v1.6.3"), "belongs to the Helm release traefik-crd")
}
