package objects

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"example.com/runner/internal/testing/simulated"
)

const widgetCRD = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets, shortNames: [wd]}
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {size: {type: integer, maximum: 9}}}}}}
`

func widget(size int) string {
	return fmt.Sprintf("{apiVersion: example.com/v1, kind: Widget, metadata: {name: w, namespace: shop}, spec: {size: %d}}", size)
}

func configMap(name, data string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: kube-system}, data: %s}", name, data)
}

func TestCRDsAndNamespacesComeFirstAndGoLast(t *testing.T) {
	f := newFixture(t)
	f.Refuses(f.task("k8s", "definition: "+widget(1)), "does not serve the kind Widget")
	f.Write("files/all.yaml", "---\n"+widget(1)+"\n---\n{apiVersion: v1, kind: Namespace, metadata: {name: shop}}\n---\n"+widgetCRD)
	audit := f.api.Audit(t)
	f.ChangesOnce(f.task("k8s", "src: all.yaml"), "create Widget shop/w", "+  size: 1")
	f.Want("the writes", slices.Compact(audit.Writes(t)), "[patch namespaces/shop patch customresourcedefinitions/widgets.example.com patch widgets/w]")

	t.Log("one object that the server would reject stops all, and every fault is named")
	f.Refuses(f.task("k8s", "definition: ["+configMap("fine", "{}")+", "+widget(10)+", "+strings.Replace(configMap("typo", "{}"), " data", " dta", 1)+"]"),
		"should be less than or equal to 9", "dta")
	f.Want("the result", f.ChangesOnce(f.task("k8s", "definition: "+widget(2)), "-  size: 1\n+  size: 2").Value("result", "spec", "size"), 2)

	f.Write("files/crd.yaml", widgetCRD+"---\n"+widget(2))
	deletions := f.Converge(f.task("k8s", "src: crd.yaml, state: absent, wait: true")).Last().Changes
	f.Want("the order", deletions[0].Summary+", "+deletions[1].Summary, "delete Widget shop/w, delete CustomResourceDefinition widgets.example.com")
}

func TestWaysOfWriting(t *testing.T) {
	f := newFixture(t)
	write := func(module, data, more string) string {
		return f.task(module, "definition: "+configMap("c", data)+more)
	}
	f.Run(write("k8s", "{a: x}", ", state: patched")).WantUnchanged("creates none")
	f.ChangesOnce(write("k8s", "{a: x, b: x}", ""))
	must(f.api.CoreV1().ConfigMaps("kube-system").Patch(t.Context(), "c", types.MergePatchType, []byte(`{"data": {"a": "drift", "theirs": "x"}}`), metav1.PatchOptions{}))
	for _, step := range []struct{ play, want string }{
		{write("k8s", "{a: x}", ""), "map[a:x theirs:x]"},
		{write("kubernetes.core.k8s", "{c: x}", ""), "map[a:x c:x theirs:x]"},
		{write("k8s", "{c: null}", ", state: patched"), "map[a:x theirs:x]"},
		{write("kubernetes.core.k8s", "{d: x}", ", force: true"), "map[d:x]"},
	} {
		f.ChangesOnce(step.play)
		f.wantData("kube-system", "c", step.want)
	}
	f.Run(f.task("k8s", "kind: ConfigMap, name: c, namespace: kube-system")).WantUnchanged()
	f.ChangesOnce(f.task("kubernetes.core.k8s", "api_version: v1, kind: Namespace, name: by-name, state: present"), "create Namespace by-name")
	f.Converge(f.task("k8s", "kind: cm, name: c, namespace: kube-system, state: absent")).WantOK("delete ConfigMap kube-system/c")

	f.kubeconfig = f.api.Denied(t, "get", "configmaps")
	f.Refuses(write("k8s", "{}", ""), "denied (403)")
	f.Refuses(write("k8s", "{}", ", state: absent"), "denied (403)")
}

func TestSources(t *testing.T) {
	f := newFixture(t)
	served := configMap("url", "{from: url}")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/m.yaml" {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprint(w, served)
	}))
	defer server.Close()
	f.Refuses(f.task("k8s", "src: "+server.URL+"/gone.yaml"), "404")
	f.Refuses(f.task("k8s", "src: "+server.URL+"/m.yaml, checksum: abc"), "has the SHA-256")
	f.ChangesOnce(f.task("k8s", fmt.Sprintf("src: %s/m.yaml, checksum: 'sha256:%x'", server.URL, sha256.Sum256([]byte(served)))))
	f.wantData("kube-system", "url", "map[from:url]")

	f.Write("templates/t.j2", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: rendered}\ndata: {host: '{{ inventory_hostname }}'}\n")
	f.ChangesOnce(f.task("k8s", "template: t.j2, namespace: kube-system"))
	f.wantData("kube-system", "rendered", "map[host:local]")

	f.Write("app/kustomization.yaml", "namePrefix: my-\nresources: [base.yaml]\n")
	f.Write("app/base.yaml", configMap("base", "{raw: '{{ text }}'}"))
	f.Refuses(f.task("k8s", "src: app"), "is a kustomization")
	f.ChangesOnce(f.task("k8s", "kustomization: app"))
	f.wantData("kube-system", "my-base", "map[raw:{{ text }}]")

	for arguments, want := range map[string]string{
		"src: a, template: b":                              "only one of",
		"definition: {kind: Pod}":                          "has no metadata.name",
		"definition: {kind: Pod, metadata: {name: 7}}":     "put it in quotes",
		"definition: 7":                                    "not a mapping",
		"name: other, definition: " + configMap("c", "{}"): "contradicts",
		"namespace: nowhere, kind: ConfigMap, name: c":     "there is no namespace nowhere",
		"definition: [" + configMap("c", "{a: x}") + ", " + configMap("c", "{a: z}") + "]": "defined twice",
	} {
		f.Refuses(f.task("k8s", arguments), want)
	}
}

func TestSecretsStayHidden(t *testing.T) {
	f := newFixture(t)
	secret := func(fields string) string {
		f.Write("files/s.yaml", "apiVersion: v1\nkind: Secret\nmetadata: {name: s, namespace: kube-system}\n"+fields)
		return f.task("k8s", "src: s.yaml")
	}
	f.wantHidden(f.ChangesOnce(secret("stringData: {password: first-secret, old: other-secret}"), "+  password: (hidden)"), "first-secret", "other-secret")
	must(f.api.CoreV1().Secrets("kube-system").Patch(t.Context(), "s", types.MergePatchType,
		[]byte(`{"metadata": {"annotations": {"kubectl.kubernetes.io/last-applied-configuration": "{\"password\": \"first-secret\"}"}}}`), metav1.PatchOptions{}))
	f.wantHidden(f.ChangesOnce(secret("stringData: {password: second-secret}"), "+  password: (hidden, changed)", "-  old: (hidden)"), "first-secret", "second-secret", "other-secret")
	f.Want("the data", fmt.Sprintf("%s", must(f.api.CoreV1().Secrets("kube-system").Get(t.Context(), "s", metav1.GetOptions{})).Data), "map[password:second-secret]")

	f.wantHidden(f.Run(f.task("k8s_info", "kind: Secret, namespace: kube-system, name: s")).WantOK(), "first-secret", "second-secret")
	f.wantHidden(f.Refuses(secret("stringData: {pin: 98765432}"), "stringData.pin is not text"), "98765432")
	f.wantHidden(f.Refuses(secret("data: {password: third-secret!}"), "not base64"), "third-secret")
	f.wantHidden(f.Refuses(secret("stringData: {password: [fourth-secret"), "not a Kubernetes object"), "fourth-secret")
	f.wantHidden(f.Converge(f.task("k8s", "kind: Secret, namespace: kube-system, name: s, state: absent")), "first-secret", "second-secret")
}

func TestWaits(t *testing.T) {
	f := newFixture(t)
	f.Write("files/web.yaml", simulated.Workload("Deployment", "waits", "web", "web"))
	f.Run(f.task("k8s", "src: web.yaml, wait: true, wait_timeout: 3")).WantFailed("gave up", "Deployment waits/web")
	f.Check(f.task("k8s_wait", "kind: deploy, namespace: waits")).WantUnchanged()
	f.Run(f.task("k8s_wait", "kind: deploy, namespace: waits, state: absent, timeout: 2")).WantFailed("it still exists")
	f.Run(f.task("k8s_wait", "kind: deploy, namespace: waits, state: present, count: 2, timeout: 2")).WantFailed("1 of 2 exist")

	f.api.SimulateRollouts(t, 2)
	f.Run(f.task("k8s", "src: web.yaml, wait: true")).WantUnchanged()
	f.Want("the names", f.Run(f.task("k8s_wait", "kind: Deployment, namespace: waits, condition: {type: Available}")).WantUnchanged().Value("names"), "[web]")
	f.Run(f.task("kubernetes.core.k8s_info", "kind: Deployment, api_version: apps/v1, name: web, namespace: waits, wait: true, wait_timeout: 2, wait_condition: {type: Available, status: 'False'}")).
		WantFailed("Available is True")
	f.kubeconfig = f.api.Denied(t, "list", "deployments")
	f.Run(f.task("k8s_wait", "kind: Deployment, state: absent, timeout: 3600")).WantFailed("denied (403)")
}

func TestNodesAreListedByThePage(t *testing.T) {
	f := newFixture(t)
	for i := range 510 {
		f.api.AddNode(t, fmt.Sprint("n", i))
	}
	audit := f.api.Audit(t)
	f.Want("the nodes", len(f.Run(f.task("k8s_info", "kind: Node")).WantUnchanged().Value("resources").([]any)), 510)
	f.Want("the requests", audit.Requests(t), "[list nodes list nodes]")
	f.Want("one node", len(f.Run(f.task("k8s_info", "kind: nodes, field_selectors: [metadata.name=n7]")).Value("resources").([]any)), 1)
	f.Want("a missing node", f.Run(f.task("k8s_info", "kind: Node, name: gone")).WantOK().Value("resources"), "[]")
	f.Want("a missing kind", f.Run(f.task("k8s_info", "kind: Widget")).WantOK().Value("api_found"), false)
}
