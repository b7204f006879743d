package rollout

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/resource"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/klog/v2"

	"example.com/runner/internal/diag"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/modules/internal/lists"
	"example.com/runner/runner"
)

// room is where a cluster's pods could go.
type room struct {
	nodes []*corev1.Node
	// requested is by the node's name, and volumes by the namespace and name of their claims.
	requested map[string]amounts
	volumes   map[string]*corev1.PersistentVolume
}

// amounts are in thousandths.
type amounts map[corev1.ResourceName]int64

func (a amounts) plus(pod *corev1.Pod) amounts {
	sum := amounts{corev1.ResourcePods: 1000}
	for name, quantity := range resource.PodRequests(pod, resource.PodResourcesOptions{}) {
		sum[name] = quantity.MilliValue()
	}
	for name, amount := range a {
		sum[name] += amount
	}
	return sum
}

func hasEnded(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func readRoom(ctx context.Context, client *kubeapi.Client) (*room, error) {
	nodes, err := client.Nodes(ctx)
	r := &room{requested: map[string]amounts{}, volumes: map[string]*corev1.PersistentVolume{}}
	for _, name := range slices.Sorted(maps.Keys(nodes)) {
		if node := nodes[name]; kubeapi.NodeReady(node) && !node.Spec.Unschedulable {
			r.nodes = append(r.nodes, node)
		}
	}
	podsErr := kubeapi.Each(ctx, client.CoreV1().Pods("").List, metav1.ListOptions{}, func(pod *corev1.Pod) {
		if !hasEnded(pod) {
			r.requested[pod.Spec.NodeName] = r.requested[pod.Spec.NodeName].plus(pod)
		}
	})
	volumesErr := kubeapi.Each(ctx, client.CoreV1().PersistentVolumes().List, metav1.ListOptions{}, func(v *corev1.PersistentVolume) {
		if claim := v.Spec.ClaimRef; claim != nil && v.Status.Phase != corev1.VolumeReleased {
			r.volumes[claim.Namespace+"/"+claim.Name] = v
		}
	})
	return r, cmp.Or(err, kubeapi.Explain(podsErr, "list the pods"), kubeapi.Explain(volumesErr, "list the volumes"))
}

// homeless gives each pod of a node to the first other node that takes it, and says why none takes the rest.
func (r *room) homeless(from string, pods []*corev1.Pod) (findings []string) {
	requested := maps.Clone(r.requested)
	for _, pod := range pods {
		var reasons []string
		needs := amounts{}.plus(pod)
		home := slices.IndexFunc(r.nodes, func(node *corev1.Node) bool {
			if node.Name == from {
				return false
			}
			reasons = append(reasons, cmp.Or(r.rejection(pod, node), shortage(needs, requested[node.Name], node)))
			return reasons[len(reasons)-1] == ""
		})
		if home >= 0 {
			requested[r.nodes[home].Name] = requested[r.nodes[home].Name].plus(pod)
		} else {
			findings = append(findings, fmt.Sprintf("%s (%s)", podName(*pod), cmp.Or(lists.Join(lists.Union(reasons), ", "), "no other node is in service")))
		}
	}
	return findings
}

// rejection is empty if the pod may run on the node, given room.
func (r *room) rejection(pod *corev1.Pod, node *corev1.Node) string {
	if matches, _ := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node); !matches { // a bad selector matches nothing
		return "its node selector"
	}
	for _, v := range pod.Spec.Volumes {
		if claim := v.PersistentVolumeClaim; claim != nil {
			if bound := r.volumes[pod.Namespace+"/"+claim.ClaimName]; bound != nil && volume.CheckNodeAffinity(bound, node.Labels) != nil {
				return "the place of its volume " + claim.ClaimName
			}
		}
	}
	repels := func(taint *corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }
	if taint, found := scheduling.FindMatchingUntoleratedTaint(klog.Background(), node.Spec.Taints, pod.Spec.Tolerations, repels, true); found {
		return "the taint " + taint.Key
	}
	return ""
}

func shortage(needs, requested amounts, node *corev1.Node) string {
	for _, name := range slices.Sorted(maps.Keys(needs)) {
		if has := node.Status.Allocatable[name]; needs[name] > 0 && requested[name]+needs[name] > has.MilliValue() {
			return "no room for " + string(name)
		}
	}
	return ""
}

// warnOfLosses says what a drain of these pods would cost.
func (d drainer) warnOfLosses(ctx context.Context, h runner.Reader, evicted []corev1.Pod) error {
	pods := lists.Where(lists.Map(evicted, func(pod corev1.Pod) *corev1.Pod { return &pod }), func(pod *corev1.Pod) bool { return !hasEnded(pod) && pod.DeletionTimestamp == nil })
	if len(pods) == 0 {
		return nil
	}
	type roomOf kubeapi.Args
	r, err := runner.Shared(ctx, h, roomOf(d.args.Args), func() (*room, error) { return readRoom(ctx, d.client) })
	if err != nil {
		return err
	}
	owners, err := readOwners(ctx, d.client, pods)
	var single, scratch []string
	for _, pod := range pods {
		if owner := owners[controllerOf(pod)]; owner != nil && manifests.Field[int64](owner, "spec.replicas") == 1 {
			single = append(single, manifests.RefOf(owner).String())
		}
		if slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.EmptyDir != nil }) {
			scratch = append(scratch, podName(*pod))
		}
	}
	warn := func(what string, items []string) {
		if len(items) > 0 {
			h.Warn("the drain of node %s %s: %s", d.name, what, diag.FirstFew(items, 20, "; "))
		}
	}
	warn("leaves pods with nowhere to go", r.homeless(d.name, lists.Where(pods, func(pod *corev1.Pod) bool { return metav1.GetControllerOfNoCopy(pod) != nil })))
	warn("takes down workloads with a single replica", lists.Union(single))
	warn("deletes the emptyDir data of", scratch)
	return err
}
