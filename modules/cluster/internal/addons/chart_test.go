package addons_test

import (
	"strings"
	"testing"
)

// writeChart is a stand-in chart with a CRD in its crds folder, an object of that kind, and parts that values turn off.
func (f fixture) writeChart(version string) {
	for name, text := range map[string]string{
		"Chart.yaml":          "{apiVersion: v2, name: shop, version: " + version + "}",
		"values.yaml":         "{extras: true, password: ''}",
		"crds/widget.yaml":    "---\n" + crd("Widget"),
		"templates/app.yaml":  "---\n" + deployment("shop", "example/shop:1") + "\n---\n" + custom("Widget"),
		"templates/key.yaml":  "{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {password: {{ quote .Values.password }} }}",
		"templates/more.yaml": "{{ if .Values.extras }}\n---\n" + configMap("extra") + "\n---\n" + crd("Gadget") + "\n{{ end }}",
	} {
		f.Write("addons/shop/chart/"+name, text)
	}
}

func TestAChartIsPatchedPinnedAndPrunedByUs(t *testing.T) {
	f := setUp(t)
	f.server.SimulateRollouts(t, 2)
	f.writeChart("1.0.0")
	const patch = "patches: [{kind: Deployment, merge: {spec: {template: {spec: {containers: [{name: main, args: [patched]}]}}}}}]"
	f.define("shop", "chart: {path: chart}\n"+patch)
	first := f.Converge(f.addons("{name: shop, values: {password: hunter2-hunter2, extra: 1}}")).WantOK("its chart has no value extra; did you mean extras?")
	without(t, first, "hunter2")
	f.holds("Deployment shop", `"args":["patched"]`, `"image":"example/shop:1"`)
	f.want(true, "Widget one")

	digest := "sha256:" + strings.Repeat("ab", 32) // made up
	f.Write("addons/pins.yaml", "{format: 1, addons: {shop: {'docker.io/example/shop:1': '"+digest+"'}}}")
	f.define("shop", "chart: {path: chart}")
	const mirror = "registry_mirrors: {docker.io: mirror.example.com/hub}"
	without(t, f.Converge(f.addons("{name: shop, values: {password: hunter2-hunter2, extra: 1}}", mirror)), "hunter2")
	f.holds("Deployment shop", `"containers":[{"image":"mirror.example.com/hub/example/shop:1@`+digest)

	f.Converge(f.addons("{name: shop, values: {extras: false}}")).WantOK("it no longer has ConfigMap")
	f.want(true, "ConfigMap extra", "CustomResourceDefinition gadgets.example.com")
	f.Run(f.addons("{name: shop, values: {extras: false}, prune: true}")).WantChanged()
	f.want(false, "ConfigMap extra")

	f.define("shop", "chart: {path: chart}\npatches: [{kind: Role, remove: true}]")
	f.Run(f.addons("shop")).WantFailed("patch 1 finds no Role")

	f.Converge(f.addons("{name: shop, state: absent}"))
	f.want(false, "Deployment shop", "Secret sh.helm.release.v1.shop.v1", "Secret sh.helm.release.v1.shop.v3")
	f.want(true, "CustomResourceDefinition gadgets.example.com", "CustomResourceDefinition widgets.example.com")
	f.define("shop", "chart: {path: chart}")
	f.Run(f.addons("shop")).WantChanged("install release shop")
}

func TestOthersReleasesAreNotTakenUnasked(t *testing.T) {
	f := setUp(t)
	f.server.SimulateRollouts(t, 2)
	f.writeChart("2.0.0")
	f.Run(f.task("helm", "name: shop, chart_ref: addons/shop/chart, create_namespace: true, namespace: "+f.namespace())).WantChanged()
	f.writeChart("1.0.0")
	f.define("shop", "chart: {path: chart}\nversion: 1.0.0")
	audit := f.server.Audit(t)
	f.Run(f.addons("shop")).WantFailed("was not installed as an addon", "adopt: true")
	f.Run(f.addons("{name: shop, adopt: true}")).WantFailed("would be a downgrade")
	audit.WantNoWrites(t)
	f.Run(f.addons("{name: shop, adopt: true, version: 1.0.0}")).WantChanged("from 2.0.0 to 1.0.0")
	f.Run(f.addons("shop")).WantUnchanged()
}
