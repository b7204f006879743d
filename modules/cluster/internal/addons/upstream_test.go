package addons_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"example.com/runner/modules/cluster/internal/manifests"
)

// upstream is the path of one of the makers' files. The test is skipped without it.
func upstream(t *testing.T, name string) string {
	t.Helper()
	data := os.Getenv("RUNNER_UPSTREAM_DATA")
	if _, err := os.Stat(filepath.Join(data, name)); data == "" || err != nil {
		t.Skipf("RUNNER_UPSTREAM_DATA does not name a folder with %s", name)
	}
	return filepath.Join(data, name)
}

func (f fixture) copyUpstream(from, to string) {
	f.t.Helper()
	text, err := os.ReadFile(upstream(f.t, from))
	must(f.t, err)
	f.Write(to, string(text))
}

func (f fixture) packUpstream(name, version string) {
	f.t.Helper()
	chart, err := loader.Load(upstream(f.t, name+"/chart-"+version))
	must(f.t, err)
	_, err = chartutil.Save(chart, filepath.Join(f.Dir, "artifacts", name, version))
	must(f.t, err)
}

// buildUpgradeController makes the release's two files from its sources, by kustomize as upstream does.
func (f fixture) buildUpgradeController() string {
	const release = "system-upgrade-controller/v0.20.1/"
	sources := []string{"clusterrole.yaml", "clusterrolebinding.yaml", "system-upgrade-controller.yaml"}
	for _, name := range sources {
		f.copyUpstream(release+name, "sources/"+name)
	}
	f.copyUpstream(release+"upgrade.cattle.io_plans.yaml", "artifacts/"+release+"crd.yaml")
	objects, err := manifests.Kustomize(filepath.Dir(f.Write("sources/kustomization.yaml",
		"namespace: system-upgrade\nresources: ["+strings.Join(sources, ", ")+"]\nimages: [{name: rancher/system-upgrade-controller, newTag: v0.20.1}]")))
	must(f.t, err)
	var documents []string
	for _, o := range objects {
		text, err := yaml.Marshal(o.Object)
		must(f.t, err)
		documents = append(documents, string(text))
	}
	manifest := strings.Join(documents, "---\n")
	f.Write("artifacts/"+release+"system-upgrade-controller.yaml", manifest)
	return manifest
}

// pinAll pins what the addon declares, at a stand-in registry, so that an image it does not declare is warned of.
func (f fixture) pinAll(name string) {
	f.t.Helper()
	_, err := pinning(f.t, f.Dir, name).Pin(f.t.Context())
	must(f.t, err)
	if _, err := os.Stat(filepath.Join(f.Dir, "addons/pins.yaml")); err != nil { // it had no need
		f.Write("addons/pins.yaml", "{format: 1, addons: {"+name+": {'example.com/unused:1': '"+digestOf("unused")+"'}}}")
	}
}

func TestNvidiaDevicePlugin(t *testing.T) {
	f := setUp(t)
	f.server.SimulateRollouts(t, 2)
	const file = "nvidia-device-plugin/v0.20.0/nvidia-device-plugin.yml"
	f.copyUpstream(file, "artifacts/"+file)
	f.pinAll("nvidia-device-plugin")
	without(t, f.Converge(f.addons("nvidia-device-plugin")), "warning")
	f.holds("DaemonSet kube-system/nvidia-device-plugin-daemonset", `"runtimeClassName":"nvidia"`, `"nodeSelector":{"nvidia.com/gpu.present":"true"}`, "v0.20.0@sha256:")
	f.Run(f.addons("{name: nvidia-device-plugin, values: {runtimeClassName: ''}}")).WantChanged("-      runtimeClassName: nvidia")
}

func TestOtherCharts(t *testing.T) {
	for _, c := range []struct {
		name, version, values string
		holds                 []string
		warns                 string
	}{
		{"longhorn", "1.12.1", "{}", []string{"DaemonSet longhorn-system/longhorn-manager", `"--engine-image","mirror.example.com/longhornio/longhorn-engine:v1.12.1@sha256:`}, ""},
		{"velero", "12.1.0", "{configuration: {backupStorageLocation: [{name: default, provider: aws, bucket: backups}]}}",
			[]string{"BackupStorageLocation velero/default", `"bucket":"backups"`}, "velero-server grants cluster-admin"},
		{"velero", "12.1.0", "{}", []string{"Deployment velero/velero", "velero:v1.18.1@sha256:"}, "velero-server grants cluster-admin"},
		{"traefik", "41.3.0", "{}", []string{"Deployment traefik/traefik", "traefik:v3.7.11@sha256:"}, ""},
		{"nginx-ingress", "2.6.4", "{}", []string{"Deployment nginx-ingress/nginx-ingress-controller", "-enable-telemetry-reporting=false"}, ""},
		{"metrics-server", "3.13.1", "{}", []string{"Deployment kube-system/metrics-server", "--kubelet-insecure-tls", "v0.8.1@sha256:b2d2efaf"}, "role admin or edit or view"},
	} {
		t.Run(c.name, func(t *testing.T) {
			upstream(t, c.name+"/chart-"+c.version)
			f := setUp(t)
			f.server.SimulateRollouts(t, 2)
			t.Cleanup(func() { // nothing serves it, which would trouble every later test
				apiServices := f.server.Dynamic.Resource(schema.GroupVersionResource{Group: "apiregistration.k8s.io", Version: "v1", Resource: "apiservices"})
				must(t, apiServices.DeleteCollection(context.Background(), metav1.DeleteOptions{}, metav1.ListOptions{FieldSelector: "metadata.name=v1beta1.metrics.k8s.io"}))
			})
			f.packUpstream(c.name, c.version)
			f.pinAll(c.name)
			first := f.Converge(f.addons("{name: "+c.name+", adopt: true, values: "+c.values+"}", "distribution: kubeadm", "registry_mirrors: {'*': mirror.example.com}")).WantOK(c.warns)
			if without(t, first, "has no digest", "has no value"); c.warns == "" {
				without(t, first, "grants cluster-admin", "aggregate-to-* label")
			}
			f.holds(c.holds[0], c.holds[1:]...)
		})
	}
}
