package objects

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// writeChart puts a chart in the project's folder "shop", and returns its archive.
func (f *fixture) writeChart(version string) string {
	f.Write("shop/Chart.yaml", "apiVersion: v2\nname: shop\nversion: "+version)
	f.Write("shop/values.yaml", "colour: red\nsize: 1\npassword: none\n")
	f.Write("shop/templates/all.yaml", `apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}}
data: {is: "{{ .Chart.Version }} {{ .Values.colour }} {{ .Values.size }}"}
---
apiVersion: v1
kind: Secret
metadata: {name: {{ .Release.Name }}}
stringData: {password: {{ .Values.password }}}
`)
	return f.packChart()
}

func (f *fixture) packChart() string {
	return string(must(os.ReadFile(must(chartutil.Save(must(loader.Load(filepath.Join(f.Dir, "shop"))), f.t.TempDir())))))
}

func (f *fixture) release(name, arguments string) string {
	return f.task("helm", "name: "+name+", namespace: kube-system, "+arguments)
}

// serve answers only those who know the password.
func serve(t *testing.T, files map[string]string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "open-sesame" {
			w.Header().Set("WWW-Authenticate", `Basic realm="charts"`)
			w.WriteHeader(http.StatusUnauthorized)
		} else if text, found := files[r.URL.Path]; found {
			if strings.Contains(r.URL.Path, "/manifests/") {
				w.Header().Set("Content-Type", "application/vnd.oci.image.manifest.v1+json")
				w.Header().Set("Docker-Content-Digest", digest(text))
			}
			w.Header().Set("Content-Length", fmt.Sprint(len(text)))
			fmt.Fprint(w, text)
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func digest(text string) string { return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(text))) }

const login = "repo_username: me, repo_password: open-sesame, "

func TestALocalChartOverItsLife(t *testing.T) {
	f := newFixture(t)
	f.writeChart("1.0.0")
	f.Write("shop/crds/widgets.yaml", widgetCRD)
	f.Write("shop/templates/widget.yaml", "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: w}\n")
	play := func(arguments string) string {
		return f.task("kubernetes.core.helm", "release_name: a, release_namespace: store, chart_ref: shop, "+arguments)
	}
	f.Refuses(play(""), "there is no namespace store")
	f.ChangesOnce(play("create_namespace: true, wait: true"), "create Namespace store", "create CustomResourceDefinition widgets.example.com")

	t.Log("values alone are a change; later layers win")
	f.Write("files/v.yaml", "colour: blue\nsize: 2\npassword: first-secret")
	f.wantHidden(f.ChangesOnce(play("values_files: [v.yaml], values: {size: 3}"), "with new values", "+  is: 1.0.0 blue 3", "(hidden, changed)"), "first-secret")
	f.ChangesOnce(play("values: {color: blue}"), "did you mean colour?")
	f.wantData("store", "a", "map[is:1.0.0 red 1]")

	t.Log("so are an edit of the chart, and an object that has gone")
	f.Write("shop/crds/widgets.yaml", strings.Replace(widgetCRD, "maximum: 9", "maximum: 99", 1))
	f.ChangesOnce(play("values: {color: blue}"), "update CustomResourceDefinition widgets.example.com")
	must(0, f.api.CoreV1().ConfigMaps("store").Delete(t.Context(), "a", metav1.DeleteOptions{}))
	f.ChangesOnce(play("values: {color: blue}"), "apply release a 1.0.0 again")

	f.kubeconfig = f.api.Denied(t, "list", "secrets")
	f.Refuses(play("state: absent"), "denied (403)")
	f.kubeconfig = f.api.Kubeconfig
	f.ChangesOnce(play("state: absent"), "uninstall release a")
	f.Want("the Secrets", len(must(f.api.CoreV1().Secrets("store").List(t.Context(), metav1.ListOptions{})).Items), 0)
}

func TestAChartFromARepository(t *testing.T) {
	f := newFixture(t)
	files, index := map[string]string{}, "entries:\n  shop:\n"
	for _, version := range []string{"1.0.0", "1.2.0", "2.0.0", "3.0.0-rc1", "0.9.0"} {
		files["/charts/"+version+".tgz"] = f.writeChart(version)
		index += fmt.Sprintf("    - {version: %s, urls: [charts/%[1]s.tgz], digest: %s}\n", version, digest(files["/charts/"+version+".tgz"])[len("sha256:"):])
	}
	files["/index.yaml"], files["/charts/0.9.0.tgz"] = index, files["/charts/1.0.0.tgz"]
	address := serve(t, files)
	from := "chart_ref: shop, chart_repo_url: " + address + ", "
	f.Refuses(f.release("a", from), "401")
	f.Refuses(f.release("a", login+from+"chart_version: 4.0.0"), "lists no chart shop 4.0.0")
	f.Refuses(f.release("a", login+from+"chart_version: 0.9.0"), "SHA-256")
	f.wantHidden(f.ChangesOnce(f.release("a", login+from+"chart_version: 1.0.0"), "install release a 1.0.0"), "open-sesame")

	t.Log("a deployed version that fits stays, without a download")
	f.Run(f.release("a", from)).WantUnchanged()
	f.Run(f.release("a", from+"chart_version: ^1")).WantUnchanged()
	f.ChangesOnce(f.release("a", login+from+"chart_version: ^1.1"), "from 1.0.0 to 1.2.0")
	f.ChangesOnce(f.release("b", login+from), "install release b 2.0.0")
	f.ChangesOnce(f.release("c", login+"chart_ref: "+address+"/charts/1.2.0.tgz"))
	f.wantData("kube-system", "c", "map[is:1.2.0 red 1]")
}

// The registry is a stand-in that serves the files of the distribution protocol.
func TestAChartFromARegistry(t *testing.T) {
	f := newFixture(t)
	files := map[string]string{"/v2/charts/shop/tags/list": `{"tags": ["1.0.0", "1.1.0"]}`}
	for _, version := range []string{"1.0.0", "1.1.0"} {
		blob := func(kind, text string) string {
			files["/v2/charts/shop/blobs/"+digest(text)] = text
			return fmt.Sprintf(`{"mediaType": "application/vnd.cncf.helm.%s", "digest": %q, "size": %d}`, kind, digest(text), len(text))
		}
		manifest := fmt.Sprintf(`{"schemaVersion": 2, "config": %s, "layers": [%s]}`,
			blob("config.v1+json", `{"name": "shop", "version": "`+version+`"}`), blob("chart.content.v1.tar+gzip", f.writeChart(version)))
		files["/v2/charts/shop/manifests/"+version], files["/v2/charts/shop/manifests/"+digest(manifest)] = manifest, manifest
	}
	ref := login + "plain_http: true, chart_ref: 'oci://" + strings.TrimPrefix(serve(t, files), "http://") + "/charts/shop"
	f.ChangesOnce(f.release("a", ref+":1.0.0'"), "install release a 1.0.0")
	f.ChangesOnce(f.release("a", ref+"', chart_version: '>1.0.0'"), "from 1.0.0 to 1.1.0")
	f.Refuses(f.release("a", ref+"', chart_version: 2.0.0"), "not found")
}

func TestUpstreamsChartWithLargeCRDs(t *testing.T) {
	data := os.Getenv("RUNNER_UPSTREAM_DATA")
	if data == "" {
		t.Skip("RUNNER_UPSTREAM_DATA does not name a folder with upstream's charts")
	}
	f := newFixture(t)
	f.api.SimulateRollouts(t, 2)
	f.ChangesOnce(f.release("redis", "wait: true, chart_ref: "+filepath.Join(data, "redis-operator/chart-0.26.1")), "redisclusters", "install release redis 0.26.1")
}
