package cni

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"helm.sh/helm/v4/pkg/release/common"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage/driver"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/runner/internal/testing/apiserver"
	"example.com/runner/internal/testing/lab"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/helm"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/runner/playtest"
)

func TestMain(m *testing.M) { lab.Main(apiserver.Main(m)) }

// fixture is a real API server with two nodes, whose workloads' status is simulated, and a project
// whose folder "source" has the charts.
type fixture struct {
	*apiserver.Project
	t          *testing.T
	api        *apiserver.Server
	kubeconfig string
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// newFixture has the stand-in chart, under three of Cilium's version numbers.
func newFixture(t *testing.T) *fixture {
	api := apiserver.Get(t)

	api.AddNode(t, "a")
	api.AddNode(t, "b")
	f := &fixture{api.Project(t, playtest.Local(t, cluster.WithSpec(Modules()...)...)), t, api, api.Kubeconfig}
	for _, version := range []string{"1.18.12", "1.19.6", "1.20.0"} {
		f.publish(version, standInChart(version))
	}
	return f
}

func upstreamData(t *testing.T) string {
	data := os.Getenv("RUNNER_UPSTREAM_DATA")
	if data == "" {
		t.Skip("RUNNER_UPSTREAM_DATA does not name a folder with upstream's charts")
	}
	return data
}

// preferUpstream swaps in upstream's charts and CRDs, if they are at hand.
func (f *fixture) preferUpstream() *fixture {
	data := os.Getenv("RUNNER_UPSTREAM_DATA")
	if data == "" {
		return f
	}
	for _, version := range []string{"1.18.12", "1.19.6", "1.20.0"} {
		f.publish(version, must(os.ReadFile(filepath.Join(data, "cilium", "cilium-"+version+".tgz"))))
	}
	var bundle string
	for _, file := range must(filepath.Glob(filepath.Join(data, "gateway-api/v1.6.1/standard/*.yaml"))) {
		bundle += "\n---\n" + string(must(os.ReadFile(file)))
	}
	f.Write("source/gateway-api/v1.6.1/standard-install.yaml", bundle)
	return f
}

func (f *fixture) publish(version string, archive []byte) {
	f.Write("source/cilium/"+version+"/cilium-"+version+".tgz", string(archive))
	f.Write("source/cilium/"+version+"/index.yaml", fmt.Sprintf("entries: {cilium: [{version: %s, digest: %x}]}", version, sha256.Sum256(archive)))
}

func standInChart(version string) []byte {
	files := fstest.MapFS{"cilium/Chart.yaml": {Data: []byte("apiVersion: v2\nname: cilium\nversion: " + version)}}
	chart := os.DirFS("testdata/chart")
	for _, name := range append(must(fs.Glob(chart, "*.*")), must(fs.Glob(chart, "*/*"))...) {
		files["cilium/"+name] = &fstest.MapFile{Data: must(fs.ReadFile(chart, name))}
	}
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	packed := tar.NewWriter(zipped)
	must(0, packed.AddFS(files))
	must(0, packed.Close())
	must(0, zipped.Close())
	return archive.Bytes()
}

func (f *fixture) task(module, arguments string) string {
	return playtest.Tasks(fmt.Sprintf("- %s: {kubeconfig: %s, artifact_source: source, %s}", module, f.kubeconfig, arguments))
}

// cilium is a play for k3s, which does not wait unless the arguments say so.
func (f *fixture) cilium(arguments string) string {
	if !strings.Contains(arguments, "wait:") {
		arguments = "wait: 0, " + arguments
	}
	if !strings.Contains(arguments, "distribution:") {
		arguments = "distribution: k3s, " + arguments
	}
	if !strings.Contains(arguments, "api_vip:") {
		arguments = "api_vip: 192.0.2.10, " + arguments
	}
	return f.task("cilium_install", arguments)
}

func (f *fixture) wantConfig(pairs ...string) {
	f.t.Helper()
	config := must(f.api.CoreV1().ConfigMaps(ciliumNamespace).Get(f.t.Context(), configName, metav1.GetOptions{}))
	for _, pair := range pairs {
		key, text, _ := strings.Cut(pair, "=")
		f.Want(key, config.Data[key], text)
	}
}

func (f *fixture) daemonSet(name string) *appsv1.DaemonSet {
	return must(f.api.AppsV1().DaemonSets(ciliumNamespace).Get(f.t.Context(), name, metav1.GetOptions{}))
}

func (f *fixture) operator() *appsv1.Deployment {
	return must(f.api.AppsV1().Deployments(ciliumNamespace).Get(f.t.Context(), operatorName, metav1.GetOptions{}))
}

func (f *fixture) serviceHost() string {
	agent := f.daemonSet(agentName).Spec.Template.Spec.Containers
	return manifests.Variable(agent, "KUBERNETES_SERVICE_HOST") + ":" + manifests.Variable(agent, "KUBERNETES_SERVICE_PORT")
}

func (f *fixture) wantHistory(want string) {
	f.t.Helper()
	var statuses []string
	for _, secret := range must(f.api.CoreV1().Secrets(ciliumNamespace).List(f.t.Context(), metav1.ListOptions{LabelSelector: "owner=helm"})).Items {
		statuses = append(statuses, secret.Labels["status"])
	}
	f.Want("history", strings.Join(statuses, " "), want)
}

// rewriteHistory replaces a release of one revision by copies of it with these statuses, as
// another tool would have left them.
func (f *fixture) rewriteHistory(statuses string, edits ...func(*releasev1.Release)) {
	secrets := driver.NewSecrets(f.api.CoreV1().Secrets(ciliumNamespace))
	stored := must(secrets.Get("sh.helm.release.v1.cilium.v1")).(*releasev1.Release)
	must(0, f.api.CoreV1().Secrets(ciliumNamespace).DeleteCollection(f.t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: "owner=helm"}))
	delete(stored.Labels, helm.RunLabel)
	for _, edit := range edits {
		edit(stored)
	}
	for i, status := range strings.Fields(statuses) {
		stored.Version, stored.Info.Status = i+1, common.Status(status)
		must(0, secrets.Create(fmt.Sprint("sh.helm.release.v1.cilium.v", i+1), stored))
	}
}
