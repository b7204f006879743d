package addons_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/runner/internal/testing/apiserver"
	"example.com/runner/internal/testing/lab"
	"example.com/runner/modules/cluster/internal/addons"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/modules/cluster/internal/objects"
	"example.com/runner/runner/playtest"
)

func TestMain(m *testing.M) { lab.Main(apiserver.Main(m)) }

// fixture is a project with the API server's kubeconfig.
type fixture struct {
	*playtest.Project
	server *apiserver.Server
	t      *testing.T
}

func setUp(t *testing.T) fixture {
	t.Helper()
	server := apiserver.Get(t)
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	return fixture{playtest.Local(t, cluster.WithSpec(append(addons.Modules(), objects.Modules()...)...)...), server, t}
}

// task calls a module with arguments in flow style.
func (f fixture) task(module, arguments string) string {
	return playtest.Tasks(fmt.Sprintf("- %s: {kubeconfig: %s, %s}", module, f.server.Kubeconfig, arguments))
}

func (f fixture) addons(list string, more ...string) string {
	return f.task("addons", strings.Join(append(more, "artifact_source: artifacts", "addons: ["+list+"]"), ", "))
}

// define writes a local addon of these objects, each in flow style, in a namespace of the test's own.
func (f fixture) define(name, more string, objects ...string) {
	f.Write("addons/"+name+"/addon.yaml", fmt.Sprintf("format: 1\nnamespace: %s\n%s\nobjects: [%s]\n", f.namespace(), more, strings.Join(objects, ", ")))
}

func (f fixture) namespace() string {
	name := strings.ToLower(strings.TrimPrefix(f.t.Name(), "Test"))
	return name[:min(len(name), 40)]
}

func configMap(name string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + "}, data: {a: b}}"
}

func deployment(name, image string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s}, spec: {selector: {matchLabels: {app: %[1]s}},
  template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: main, image: %q}]}}}}`, name, image)
}

func crd(kind string) string {
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %ss.example.com}, spec: {group: example.com,
  scope: Namespaced, names: {kind: %s, plural: %[1]ss}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`, strings.ToLower(kind), kind)
}

func custom(kind string) string {
	return "{apiVersion: example.com/v1, kind: " + kind + ", metadata: {name: one}}"
}

var groups = map[string]string{"Deployment": "apps", "DaemonSet": "apps", "CronJob": "batch", "CustomResourceDefinition": "apiextensions.k8s.io",
	"ClusterRole": "rbac.authorization.k8s.io", "ClusterRoleBinding": "rbac.authorization.k8s.io", "Role": "rbac.authorization.k8s.io",
	"RoleBinding": "rbac.authorization.k8s.io", "Widget": "example.com", "Gadget": "example.com", "BackupStorageLocation": "velero.io"}

// get reads "Kind [namespace/]name"; a namespaced object is in the test's namespace by default. It is nil if it is gone or going.
func (f fixture) get(object string) *manifests.Object {
	f.t.Helper()
	kind, name, _ := strings.Cut(object, " ")
	ref := manifests.Ref{Group: groups[kind], Kind: kind, Namespace: f.namespace(), Name: name}
	if namespace, name, given := strings.Cut(name, "/"); given {
		ref.Namespace, ref.Name = namespace, name
	}
	live, err := ref.Get(f.t.Context(), (&kubeapi.Client{Interface: f.server.Interface, Dynamic: f.server.Dynamic}).Catalog())
	must(f.t, err)
	if live != nil && live.GetDeletionTimestamp() != nil {
		return nil
	}
	return live
}

func (f fixture) want(there bool, objects ...string) {
	f.t.Helper()
	for _, object := range objects {
		if (f.get(object) != nil) != there {
			f.t.Errorf("%s: exists is %v, want %v", object, !there, there)
		}
	}
}

// holds requires each text in the object's JSON.
func (f fixture) holds(object string, texts ...string) {
	f.t.Helper()
	live := f.get(object)
	if live == nil {
		f.t.Fatalf("there is no %s", object)
	}
	unstructured.RemoveNestedField(live.Object, "metadata", "managedFields")
	text, err := live.MarshalJSON()
	must(f.t, err)
	for _, want := range texts {
		if !strings.Contains(string(text), want) {
			f.t.Errorf("want %s in %s", want, text)
		}
	}
}

// create makes objects as someone else would.
func (f fixture) create(objects ...string) {
	f.t.Helper()
	parsed, err := manifests.Parse("---\n" + strings.Join(objects, "\n---\n"))
	must(f.t, err)
	for _, o := range manifests.Order(parsed) {
		o.SetNamespace(cmp.Or(o.GetNamespace(), f.namespace()))
		resource, err := (&kubeapi.Client{Interface: f.server.Interface, Dynamic: f.server.Dynamic}).Catalog().Resource(o)
		must(f.t, err)
		_, err = resource.Apply(f.t.Context(), o.GetName(), o, metav1.ApplyOptions{FieldManager: "someone", Force: true})
		must(f.t, err)
	}
}

func without(t *testing.T, o playtest.Outcome, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if strings.Contains(o.String(), text) {
			t.Errorf("do not want %q in:\n%s", text, o)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
