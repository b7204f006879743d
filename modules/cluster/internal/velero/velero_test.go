package velero_test

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"example.com/runner/internal/testing/apiserver"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/modules/cluster/internal/velero"
	"example.com/runner/playbooks"
	"example.com/runner/runner"
	"example.com/runner/runner/playtest"
)

func TestMain(m *testing.M) { os.Exit(apiserver.Main(m).Run()) }

func veleroObjects(api *apiserver.Server, resource string) dynamic.ResourceInterface {
	return api.Dynamic.Resource(schema.GroupVersionResource{Group: "velero.io", Version: "v1", Resource: resource}).Namespace("default")
}

func installVeleroCRDs(t *testing.T, api *apiserver.Server) {
	t.Helper()
	for _, resource := range []string{"backups", "restores"} {
		text, err := os.ReadFile(filepath.Join(os.Getenv("RUNNER_UPSTREAM_DATA"), "velero/v1.18.1/velero.io_"+resource+".yaml"))
		if err != nil {
			t.Skipf("RUNNER_UPSTREAM_DATA lacks Velero's CRDs: %v", err)
		}
		objects, err := manifests.Decode(string(text))
		if err == nil {
			definitions := schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
			_, err = api.Dynamic.Resource(definitions).Create(t.Context(), objects[0], metav1.CreateOptions{})
		}
		if err == nil {
			err = runner.Until(t.Context(), 2*time.Minute, resource, func(ctx context.Context) error {
				_, err := veleroObjects(api, resource).List(ctx, metav1.ListOptions{})
				return err
			})
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

// standInForVelero moves each object through InProgress to the phase that its name asks for, or else to Completed.
func standInForVelero(t *testing.T, api *apiserver.Server) {
	ends := map[string]string{"partial": "PartiallyFailed", "failed": "Failed", "invalid": "FailedValidation", "stuck": "FinalizingPartiallyFailed"}
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	for _, resource := range []string{"backups", "restores"} {
		running.Go(func() {
			for objects := veleroObjects(api, resource); t.Context().Err() == nil; time.Sleep(50 * time.Millisecond) {
				list, err := objects.List(t.Context(), metav1.ListOptions{})
				for i := 0; err == nil && i < len(list.Items); i++ {
					object, phase := &list.Items[i], "InProgress"
					if object.Object["status"] != nil {
						phase = cmp.Or(ends[object.GetName()], "Completed")
					}
					object.Object["status"] = map[string]any{"phase": phase, "failureReason": "the bucket is full"}
					_, err = objects.Update(t.Context(), object, metav1.UpdateOptions{})
				}
			}
		})
	}
}

func TestVelero(t *testing.T) {
	api, p := apiserver.Get(t), playtest.Local(t, velero.Modules()...)
	task := func(module, args string) string {
		return playtest.Tasks(fmt.Sprintf("- velero_%s: {kubeconfig: %q, namespace: default, %s}", module, api.Kubeconfig, args))
	}
	wantSpec := func(resource, name, want string) {
		t.Helper()
		object, err := veleroObjects(api, resource).Get(t.Context(), name, metav1.GetOptions{})
		if err != nil || fmt.Sprint(object.Object["spec"]) != want {
			t.Errorf("got %v, %v; want the spec %s", object, err, want)
		}
	}
	p.Run(task("backup", "name: good")).WantFailed("has no Velero")
	installVeleroCRDs(t, api)
	p.Run(task("backup", "name: alone, timeout: 3")).WantFailed("is Velero running?")
	standInForVelero(t, api)

	p.Converge(task("backup", "name: good, namespaces: [shop], spec: {ttl: 24h}"))
	wantSpec("backups", "good", "map[includedNamespaces:[shop] ttl:24h]")
	p.Run(task("backup", "name: good, namespaces: [other]")).WantFailed("exists with another includedNamespaces")
	p.Check(task("backup", "spec: {tll: 24h}")).WantFailed(`unknown field "spec.tll"`)
	if first, second := p.Run(task("backup", "")).WantChanged(), p.Run(task("backup", "")).WantChanged(); first.Value("name") == second.Value("name") || first.Value("phase") != "Completed" {
		t.Errorf("want two Completed backups, got:\n%s\n%s", first, second)
	}
	for name, want := range map[string]string{"partial": "it is PartiallyFailed", "failed": "it is Failed: the bucket is full", "invalid": "it is FailedValidation"} {
		p.Run(task("backup", "name: "+name)).WantFailed(want)
		p.Run(task("restore", "backup: "+name)).WantFailed("cannot be restored: " + want)
		p.Run(task("restore", "backup: good, name: "+name)).WantFailed(want)
	}
	p.Run(task("backup", "name: stuck, timeout: 3")).WantFailed("gave up after 3s")

	gate, err := fs.ReadFile(playbooks.Files, "roles/stage/tasks/velero.yaml")
	if err != nil {
		t.Fatal(err)
	}
	p.Write("gate.yaml", string(gate))
	beforeUpgrade := func(setting string) playtest.Outcome {
		return p.Run(playtest.Tasks("- {import_tasks: gate.yaml, vars: {upgrade_velero_backup: " + setting + "}}"))
	}
	beforeUpgrade("false").WantUnchanged()
	beforeUpgrade("true").WantFailed("no servers to reach Kubernetes through")
	beforeUpgrade(fmt.Sprintf("{kubeconfig: %q, namespace: default}", api.Kubeconfig)).WantChanged("create the Backup")
	beforeUpgrade(fmt.Sprintf("{kubeconfig: %q, namespace: default, name: partial}", api.Kubeconfig)).WantFailed("it is PartiallyFailed")

	p.Converge(task("restore", "name: rehearsal, backup: good, namespaces: [shop], into: scratch"))
	wantSpec("restores", "rehearsal", "map[backupName:good includeClusterResources:false includedNamespaces:[shop] namespaceMapping:map[shop:scratch]]")
	p.Run(task("restore", "backup: good, namespaces: [shop], into: default")).WantFailed("is no scratch namespace")
	p.Run(task("restore", "backup: good, into: scratch")).WantFailed("exactly one other namespace")
	p.Run(task("restore", "backup: good, namespaces: [shop], into: scratch, spec: {includeClusterResources: true}")).WantFailed("which another argument sets")
	p.Run(task("restore", "backup: missing")).WantFailed("has no Backup missing")
}
