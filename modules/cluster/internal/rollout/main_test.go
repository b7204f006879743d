package rollout

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"example.com/runner/internal/event"
	"example.com/runner/internal/testing/apiserver"
	"example.com/runner/internal/testing/lab"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/runner"
	"example.com/runner/runner/playtest"
)

func TestMain(m *testing.M) { lab.Main(apiserver.Main(m)) }

// fixture is a real API server. The tests play its kubelets and controllers.
type fixture struct {
	*apiserver.Server
	*playtest.Project
	t *testing.T
}

func newFixture(t *testing.T) fixture {
	return fixture{apiserver.Get(t), playtest.Local(t, cluster.WithSpec(Modules()...)...), t}
}

func (f fixture) task(module, arguments string) string {
	return playtest.Tasks(fmt.Sprintf("- %s: {kubeconfig: %s, %s}", module, f.Kubeconfig, arguments))
}

func (f fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f fixture) node(name string) *corev1.Node {
	f.t.Helper()
	node, err := f.CoreV1().Nodes().Get(f.t.Context(), name, metav1.GetOptions{})
	f.must(err)
	return node
}

// patchNode acts as somebody else.
func (f fixture) patchNode(name, patch string, subresource ...string) {
	if _, err := f.CoreV1().Nodes().Patch(f.t.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{FieldManager: "kubectl"}, subresource...); err != nil {
		f.t.Error(err)
	}
}

// reaction is what the cluster does once a wait has said that it lacks something.
type reaction struct {
	lack string
	act  func()
}

// runWith fails unless the run came to each reaction, in order.
func (f fixture) runWith(playbook string, reactions ...reaction) playtest.Outcome {
	f.t.Helper()
	f.Options.Events = func(e runner.Event) {
		if e.Kind == event.Progress && len(reactions) > 0 && strings.Contains(e.Message, reactions[0].lack) {
			reactions[0].act()
			reactions = reactions[1:]
		}
	}
	defer func() { f.Options.Events = nil }()
	outcome := f.Run(playbook)
	if len(reactions) > 0 {
		f.t.Fatalf("the run never waited for %q:\n%s", reactions[0].lack, outcome)
	}
	return outcome
}

func runs(version string) func(*corev1.Node) {
	return func(node *corev1.Node) {
		node.Status.NodeInfo.KubeletVersion = version
		metav1.SetMetaDataLabel(&node.ObjectMeta, corev1.LabelHostname, node.Name)
	}
}

func asServer(node *corev1.Node) {
	metav1.SetMetaDataLabel(&node.ObjectMeta, kubeapi.ControlPlaneLabel, "true")
}

// version is zero for "".
func version(t *testing.T, text string) versions.Version {
	t.Helper()
	v, err := versions.Parse(text)
	if err != nil && text != "" {
		t.Fatal(err)
	}
	return v
}
