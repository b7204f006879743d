package nodes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"example.com/runner/internal/event"
	"example.com/runner/internal/testing/apiserver"
	"example.com/runner/internal/testing/lab"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/runner"
	"example.com/runner/runner/playtest"
)

func TestMain(m *testing.M) { lab.Main(apiserver.Main(m)) }

func task(module, kubeconfig, arguments string) string {
	return playtest.Tasks(fmt.Sprintf("- %s: {kubeconfig: %s, %s}\n  run_once: true", module, kubeconfig, arguments))
}

func wantNode(t *testing.T, api *apiserver.Server, name, want string) {
	t.Helper()
	node, err := api.CoreV1().Nodes().Get(t.Context(), name, metav1.GetOptions{})
	if err != nil {
		t.Fatal(err)
	}
	var taints []string
	for _, taint := range node.Spec.Taints {
		taints = append(taints, taint.ToString())
	}
	if got := fmt.Sprint(node.Labels, taints); got != want {
		t.Fatalf("node %s has %s, want %s", name, got, want)
	}
}

func withForeignSettings(node *corev1.Node) {
	node.Labels = map[string]string{"theirs": "1"}
	node.Spec.Taints = []corev1.Taint{{Key: "theirs", Effect: corev1.TaintEffectNoSchedule}}
}

func TestOnlyOurLabelsAreRemoved(t *testing.T) {
	api, p := apiserver.Get(t), playtest.Local(t, cluster.WithSpec(Modules()...)...)
	api.AddNode(t, "local", withForeignSettings)
	for _, step := range [][2]string{
		{"{zone: a, gpu: true, node-role.kubernetes.io/worker: }", "map[gpu:true node-role.kubernetes.io/worker: theirs:1 zone:a]"},
		{"[zone=b]", "map[theirs:1 zone:b]"},
		{"{}", "map[theirs:1]"},
	} {
		p.Converge(task("node_labels", api.Kubeconfig, "labels: "+step[0]))
		wantNode(t, api, "local", step[1]+" [theirs:NoSchedule]")
	}
}

func TestOnlyOurTaintsAreRemoved(t *testing.T) {
	api, p := apiserver.Get(t), playtest.Local(t, cluster.WithSpec(Modules()...)...)
	api.AddNode(t, "local", withForeignSettings)
	for _, step := range [][2]string{
		{"['gpu=a:NoSchedule', {key: theirs, effect: NoExecute}]", " gpu=a:NoSchedule theirs:NoExecute"},
		{"['gpu=b:NoSchedule']", " gpu=b:NoSchedule"},
		{"[]", ""},
	} {
		p.Converge(task("node_taints", api.Kubeconfig, "taints: "+step[0]))
		wantNode(t, api, "local", "map[theirs:1] [theirs:NoSchedule"+step[1]+"]")
	}
}

func TestATaintAddedAfterPlanningSurvives(t *testing.T) {
	api := apiserver.Get(t)
	api.AddNode(t, "local")
	racing := runner.NewModule("racing", "", func(ctx context.Context, h runner.Reader, a taintsArgs) (runner.Plan, error) {
		plan, err := planTaints(ctx, h, a)
		_, patchErr := api.CoreV1().Nodes().Patch(ctx, "local", types.MergePatchType, []byte(`{"spec": {"taints": [{"key": "late", "effect": "NoExecute"}]}}`), metav1.PatchOptions{})
		return plan, errors.Join(err, patchErr)
	})
	playtest.Local(t, racing).Run(task("racing", api.Kubeconfig, "taints: ['ours:NoSchedule']")).WantChanged()
	wantNode(t, api, "local", "map[] [late:NoExecute ours:NoSchedule]")
}

func TestAFleetTakesOnePagedList(t *testing.T) {
	api := apiserver.Get(t)
	for i := range 510 {
		api.AddNode(t, fmt.Sprintf("w%03d", i))
	}
	api.AddNode(t, "renamed")
	p := playtest.New(t, `all: {vars: {ansible_connection: local}, hosts: {"w[000:509]": , other: {node_name: renamed, node_labels: {zone: a}}}}`, cluster.WithSpec(Modules()...)...)
	for module, want := range map[string][]string{"node_labels": {"list nodes", "list nodes", "patch nodes/renamed"},
		"node_wait": {"list nodes", "list nodes", "list leases"}} {
		audit := api.Audit(t)
		p.Run(task(module, api.Kubeconfig, `hosts: "{{ ansible_play_hosts }}"`)).WantOK()
		if got := audit.Requests(t); !slices.Equal(got, want) {
			t.Errorf("%s asked %q", module, got)
		}
	}
	wantNode(t, api, "renamed", "map[zone:a] []")
}

func TestRefusalsLeaveNodesAlone(t *testing.T) {
	api, p := apiserver.Get(t), playtest.Local(t, cluster.WithSpec(Modules()...)...)
	api.AddNode(t, "local")
	audit := api.Audit(t)
	for _, c := range [][3]string{
		{"node_labels", "labels: {'a b': c}", `"a b" cannot be a label's key`},
		{"node_labels", "labels: {a: 'b c'}", `"b c" cannot be the value of label a`},
		{"node_labels", "labels: {a: 1.2}", "quote the value"},
		{"node_labels", "labels: {a: b}, node_name: absent", "the cluster has no node absent"},
		{"node_taints", "taints: ['a=b:NoSchedul']", "NoSchedule"},
		{"node_taints", "taints: ['a=b:NoSchedule', 'a=c:NoSchedule']", "given twice"},
		{"node_taints", "taints: [{key: a, efect: NoSchedule}]", `a taint has no "efect"`},
		{"node_wait", "version: v1.34", "three numbers"},
	} {
		p.Run(task(c[0], api.Kubeconfig, c[1])).WantFailed(c[2])
	}
	p.Check(task("node_labels", api.Kubeconfig, "labels: {a: b}, node_name: absent")).WantOK("deferred")
	audit.WantNoWrites(t)
}

func TestADenialIsNeitherAbsenceNorAReasonToWait(t *testing.T) {
	api, p := apiserver.Get(t), playtest.Local(t, cluster.WithSpec(Modules()...)...)
	api.AddNode(t, "local")
	denied := api.Denied(t, "list", "nodes")
	p.Check(task("node_labels", denied, "labels: {a: b}")).WantFailed("list the nodes: denied (403)")
	if out := p.Run(task("node_wait", denied, "timeout: 60")).WantFailed("list the nodes: denied (403)"); strings.Contains(out.String(), "gave up") {
		t.Errorf("it waited:\n%s", out)
	}
	p.Run(task("node_taints", api.Denied(t, "patch", "nodes"), "taints: ['a:NoSchedule']")).WantFailed("set the taints of node local: denied (403)")
	wantNode(t, api, "local", "map[] []")
}

// The nodes' status is simulated.
func TestNodeWait(t *testing.T) {
	api, p := apiserver.Get(t), playtest.Local(t, cluster.WithSpec(Modules()...)...)
	api.AddNode(t, "local", func(node *corev1.Node) {
		node.Status.Conditions[0].Status, node.Status.Conditions[0].Message = corev1.ConditionFalse, "cni plugin not initialized"
	})
	p.Run(task("node_wait", api.Kubeconfig, "state: registered")).WantUnchanged()
	p.Check(task("node_wait", api.Kubeconfig, "")).WantUnchanged()
	p.Run(task("node_wait", api.Kubeconfig, "timeout: 2")).WantFailed("gave up after 2s waiting for node local to be ready: local is not Ready: cni plugin not initialized")

	// Each lack is mended only once the wait has named it.
	next := map[string]string{
		"local runs v1.34.3, not v1.35.0+k3s1": `{"status": {"nodeInfo": {"kubeletVersion": "v1.35.0+k3s1"}}}`,
		"has not reported since the reboot":    `{"status": {"nodeInfo": {"bootID": "second"}}}`,
		"local is not Ready":                   `{"status": {"conditions": [{"type": "Ready", "status": "True"}]}}`,
	}
	p.Options.Events = func(e runner.Event) {
		for lack, patch := range next {
			if e.Kind == event.Progress && strings.Contains(e.Message, lack) {
				delete(next, lack)
				if _, err := api.CoreV1().Nodes().PatchStatus(t.Context(), "local", []byte(patch)); err != nil {
					t.Error(err)
				}
			}
		}
	}
	if p.Run(task("node_wait", api.Kubeconfig, "version: v1.35.0+k3s1, boot_id: second, timeout: 60")).WantUnchanged(); len(next) > 0 {
		t.Errorf("the wait ended without these: %v", next)
	}
}

func TestNoKubeconfigIsPickedUpByAccident(t *testing.T) {
	api, p := apiserver.Get(t), playtest.Local(t, cluster.WithSpec(Modules()...)...)
	api.AddNode(t, "local")
	t.Setenv("KUBECONFIG", p.Write(".kube/config", api.KubeconfigText(api.Address, apiserver.Token)))
	t.Setenv("HOME", p.Dir)
	p.Run(playtest.Tasks("- node_wait: {timeout: 5}")).WantFailed("the inventory has no servers")
	p.Write("empty.yaml", "")
	p.Run(task("node_wait", "empty.yaml", "timeout: 5")).WantFailed("selects no cluster")
	p.Run(task("node_wait", ".kube/config", "context: nowhere")).WantFailed("nowhere")
	p.Run(task("node_wait", ".kube/config", "context: default")).WantUnchanged()
}
