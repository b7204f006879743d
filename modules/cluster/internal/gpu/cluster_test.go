package gpu

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/runner/internal/testing/apiserver"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/runner/playtest"
)

func project(t *testing.T) *playtest.Project {
	return playtest.New(t, fmt.Sprintf("all: {vars: {ansible_connection: local, runner_state_dir: %q}, hosts: {plain: , a: {gpu: true}, b: {gpu: 'yes', node_name: big}}}", t.TempDir()), cluster.WithSpec(Modules()...)...)
}

func onAll(module, arguments string) string {
	return playtest.Tasks(fmt.Sprintf("- %s: {hosts: '{{ ansible_play_hosts }}', %s}\n  run_once: true", module, arguments))
}

// What the nodes offer is simulated.
func TestRegisterAndWait(t *testing.T) {
	api, p := apiserver.Get(t), project(t)
	offering := func(count string) func(*corev1.Node) {
		return func(node *corev1.Node) {
			node.Status.Capacity = corev1.ResourceList{gpuResource: resource.MustParse("8")}
			node.Status.Allocatable = corev1.ResourceList{gpuResource: resource.MustParse(count)}
		}
	}
	api.AddNode(t, "plain")
	api.AddNode(t, "a", offering("8"))
	register, wait := onAll("gpu_register", "distribution: rke2, kubeconfig: "+api.Kubeconfig), onAll("gpu_wait", "timeout: 3, kubeconfig: "+api.Kubeconfig)
	p.Run(register).WantFailed("the node big is not registered")
	api.AddNode(t, "big", offering("0"))
	p.Converge(register).WantOK("create RuntimeClass nvidia", "+handler: nvidia", "release-name: rke2-runtimeclasses")
	if labelled, err := api.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{LabelSelector: presentLabel + "=true"}); err != nil || len(labelled.Items) != 2 || labelled.Items[1].Name != "big" {
		t.Errorf("got %v, %v", labelled, err)
	}
	p.Run(wait).WantFailed("offer nvidia.com/gpu: big offers none\n")

	if err := api.CoreV1().Nodes().Delete(t.Context(), "big", metav1.DeleteOptions{}); err != nil {
		t.Fatal(err)
	}
	api.AddNode(t, "big", offering("8"))
	audit := api.Audit(t)
	p.Run(onAll("gpu_wait", "kubeconfig: "+api.Kubeconfig)).WantUnchanged()
	if requests := fmt.Sprint(audit.Requests(t)); requests != "[list nodes]" {
		t.Errorf("got %s", requests)
	}
	p.Run(onAll("gpu_wait", "timeout: 3600, kubeconfig: "+api.Denied(t, "list", "nodes"))).WantFailed("denied (403)")
}

// The API is a stand-in that fails once.
func TestTheWaitNamesTheLastAPIError(t *testing.T) {
	var calls atomic.Int32
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if calls.Add(1) == 1 {
			http.Error(w, "etcd has no leader", http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"apiVersion": "v1", "kind": "NodeList"}`)
	}))
	defer api.Close()
	p := project(t)
	p.Write("kubeconfig", fmt.Sprintf("current-context: c\ncontexts: [{name: c, context: {cluster: c}}]\nclusters: [{name: c, cluster: {server: %q}}]", api.URL))
	p.Run(onAll("gpu_wait", "timeout: 4, kubeconfig: kubeconfig")).WantFailed("a is not registered; big is not registered; the API's last error", "etcd has no leader")
}
