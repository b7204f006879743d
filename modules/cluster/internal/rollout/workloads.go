package rollout

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/kubectl/pkg/util/podutils"

	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/modules/internal/lists"
	"example.com/runner/modules/internal/parallel"
	"example.com/runner/runner"
)

// baselineAnnotation stays on a node as long as the mark of its turn. Without it, the run after a failed gate
// would find the workload already broken, and pass.
const baselineAnnotation = "runner/turn-baseline"

// baseline is how available the workloads with pods on a node were before its turn.
type baseline struct {
	Format    int        `json:"format"`
	Workloads []workload `json:"workloads"`
}

// workload is a controller of the group apps. For a DaemonSet, Available counts only its pod on the node.
type workload struct {
	manifests.Ref
	Available int64 `json:"available"`
}

func storedBaseline(node *corev1.Node) (b baseline, err error) {
	if text := node.Annotations[baselineAnnotation]; text != "" && (json.Unmarshal([]byte(text), &b) != nil || b.Format != 1) {
		err = runner.Hint(fmt.Errorf("the annotation %s of node %s is not of format 1", baselineAnnotation, node.Name), "use the release that wrote it, or remove it")
	}
	return b, err
}

// with adds the workloads that b lacks. Those that it has keep what the first attempt at the turn found.
func (b baseline) with(now []workload) string {
	b.Format, b.Workloads = 1, lists.DistinctBy(slices.Concat(b.Workloads, now), func(w workload) manifests.Ref { return w.Ref })
	if len(b.Workloads) == 0 {
		return ""
	}
	text, _ := json.Marshal(b) // its types always can be
	return string(text)
}

func (f found) pods(ctx context.Context) (pods []*corev1.Pod, err error) {
	onNode := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("spec.nodeName", f.name).String()}
	err = kubeapi.Each(ctx, f.client.CoreV1().Pods("").List, onNode, func(pod *corev1.Pod) { pods = append(pods, pod) })
	return pods, explainOutage(err, "list the pods on node %s", f.name)
}

// controllerOf is zero unless an object is controlled by one of the group apps.
func controllerOf(o metav1.Object) manifests.Ref {
	if owner := metav1.GetControllerOfNoCopy(o); owner != nil && owner.APIVersion == "apps/v1" {
		return manifests.Workload(owner.Kind, o.GetNamespace(), owner.Name)
	}
	return manifests.Ref{}
}

// readWorkload is nil for one that is gone.
func readWorkload(ctx context.Context, client *kubeapi.Client, ref manifests.Ref) (*manifests.Object, error) {
	resource := schema.GroupVersionResource{Group: ref.Group, Version: "v1", Resource: strings.ToLower(ref.Kind) + "s"}
	o, err := kubeapi.Found(client.Dynamic.Resource(resource).Namespace(ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{}))
	return o, explainOutage(err, "read %s", ref)
}

// readOwners gives each pod's Deployment, StatefulSet, DaemonSet or lone ReplicaSet, under the name of the pod's own controller.
func readOwners(ctx context.Context, client *kubeapi.Client, pods []*corev1.Pod) (map[manifests.Ref]*manifests.Object, error) {
	controllers := lists.GroupBy(pods, func(pod *corev1.Pod) manifests.Ref { return controllerOf(pod) }).Keys
	objects, failures := make([]*manifests.Object, len(controllers)), make([]error, len(controllers))
	parallel.Each(controllers, concurrentReads, func(i int, ref manifests.Ref) {
		if objects[i], failures[i] = readWorkload(ctx, client, ref); objects[i] != nil && controllerOf(objects[i]).Kind == "Deployment" {
			objects[i], failures[i] = readWorkload(ctx, client, controllerOf(objects[i]))
		}
	})
	owners := map[manifests.Ref]*manifests.Object{}
	for i, o := range objects {
		if o != nil {
			owners[controllers[i]] = o
		}
	}
	return owners, cmp.Or(failures...)
}

const concurrentReads = 8

// available counts a DaemonSet's ready pods among those of one node, and any other workload's in the whole cluster.
func available(o *manifests.Object, onNode []*corev1.Pod) int64 {
	if o.GetKind() != "DaemonSet" {
		return manifests.Field[int64](o, "status.availableReplicas")
	}
	if slices.ContainsFunc(onNode, func(pod *corev1.Pod) bool {
		return controllerOf(pod) == manifests.RefOf(o) && pod.DeletionTimestamp == nil && podutils.IsPodReady(pod)
	}) {
		return 1
	}
	return 0
}

// readWorkloads leaves out what is not available at all, and so has nothing to lose.
func (f found) readWorkloads(ctx context.Context) (workloads []workload, err error) {
	pods, err := f.pods(ctx)
	if err != nil {
		return nil, err
	}
	owners, err := readOwners(ctx, f.client, pods)
	for _, o := range owners {
		if w := (workload{manifests.RefOf(o), available(o, pods)}); w.Available > 0 {
			workloads = append(workloads, w)
		}
	}
	slices.SortFunc(workloads, func(a, b workload) int { return strings.Compare(a.String(), b.String()) })
	return workloads, err
}

// lack is empty if the workload is as available as it was, or has since been deleted or scaled down.
func (w workload) lack(now *manifests.Object, onNode []*corev1.Pod) string {
	if now == nil || now.GetDeletionTimestamp() != nil {
		return ""
	}
	have := available(now, onNode)
	if w.Kind != "DaemonSet" {
		if needed := min(w.Available, manifests.Field[int64](now, "spec.replicas")); have < needed {
			return fmt.Sprintf("%s has %d of the %d available pods that it had", w, have, needed)
		}
		return ""
	}
	hasPod := slices.ContainsFunc(onNode, func(pod *corev1.Pod) bool { return controllerOf(pod) == w.Ref })
	count := func(name string) int64 { return manifests.Field[int64](now, "status."+name) }
	// One that has all the pods that it wants no longer selects this node.
	if have > 0 || !hasPod && count("currentNumberScheduled") >= count("desiredNumberScheduled") && count("numberUnavailable") == 0 {
		return ""
	}
	return w.String() + " has no ready pod on the node"
}
