package rollout

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage/driver"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func needing(millicores int64) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		pod.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: *resource.NewMilliQuantity(millicores, resource.DecimalSI)}
	}
}

func offering(millicores int64) func(*corev1.Node) {
	return func(node *corev1.Node) {
		node.Status.Allocatable = corev1.ResourceList{corev1.ResourcePods: resource.MustParse("110"), corev1.ResourceCPU: *resource.NewMilliQuantity(millicores, resource.DecimalSI)}
	}
}

func TestADrainsCostIsForeseen(t *testing.T) {
	f := newFixture(t)
	f.AddNode(t, "local", offering(4000), runs("v1.34.3"))
	f.AddNode(t, "other", offering(1000), runs("v1.34.3"))
	f.AddNode(t, "cordoned", offering(9000), func(node *corev1.Node) { node.Spec.Unschedulable = true })
	f.addPod("resident", needing(300), func(pod *corev1.Pod) { pod.Spec.NodeName = "other" })
	f.addPod("a-fits", needing(500))
	f.addPod("b-too-late", needing(500))
	f.addPod("finished", needing(5000), func(pod *corev1.Pod) { pod.Status.Phase = corev1.PodSucceeded })
	f.addPod("pinned", func(pod *corev1.Pod) { pod.Spec.NodeSelector = map[string]string{corev1.LabelHostname: "local"} })
	f.addPod("scratch", func(pod *corev1.Pod) { pod.Spec.Volumes = []corev1.Volume{{Name: "scratch"}} })
	only := f.addPod("only", ownedBy("Deployment"), func(pod *corev1.Pod) {
		pod.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}}}
	})
	_, err := f.AppsV1().Deployments(namespace).Create(t.Context(), &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: "owner"}, Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: only.Labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: only.Labels}, Spec: only.Spec}}}, metav1.CreateOptions{})
	f.must(err)
	_, err = f.CoreV1().PersistentVolumes().Create(t.Context(), &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{GenerateName: "disk"}, Spec: corev1.PersistentVolumeSpec{
		Capacity: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}, AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		PersistentVolumeSource: corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: "/srv"}}, ClaimRef: &corev1.ObjectReference{Namespace: namespace, Name: "data"},
		NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{"local"}}}}}}}}}, metav1.CreateOptions{})
	f.must(err)

	drain := f.task("node_drain", "forecast: true, delete_emptydir_data: true")
	f.Check(drain).WantChanged(
		"nowhere to go: kube-system/b-too-late (no room for cpu); kube-system/only (the place of its volume data); kube-system/pinned (its node selector)\n",
		"with a single replica: Deployment kube-system/owner\n", "deletes the emptyDir data of: kube-system/scratch\n")
	f.patchNode("other", `{"spec": {"taints": [{"key": "gpu", "effect": "NoSchedule"}]}}`)
	f.Check(drain).WantChanged("kube-system/a-fits (the taint gpu)")
}

func TestEqualPodsAreHomelessJustWhenTheOtherNodesAreFull(t *testing.T) {
	random := rand.New(rand.NewPCG(14, 7))
	for range 300 {
		r, size, places := &room{}, 1+random.Int64N(900), 0
		for i := range 1 + random.IntN(4) {
			node, millicores := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(i)}}, random.Int64N(3000)
			offering(millicores)(node)
			if r.nodes = append(r.nodes, node); i > 0 {
				places += int(min(millicores/size, 110))
			}
		}
		pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: make([]corev1.Container, 1)}}
		needing(size)(pod)
		pods := slices.Repeat([]*corev1.Pod{pod}, random.IntN(12))
		if r.requested = map[string]amounts{}; len(r.homeless("0", pods)) != max(0, len(pods)-places) {
			t.Fatalf("%d pods for %d places give %q", len(pods), places, r.homeless("0", pods))
		}
	}
}

func TestAPIsThatTheNextMinorRemovesAreNamed(t *testing.T) {
	f := newFixture(t)
	f.AddNode(t, "local", runs("v1.31.2"), asServer)
	f.must(driver.NewSecrets(f.CoreV1().Secrets(namespace)).Create("sh.helm.release.v1.old.v1", &releasev1.Release{Name: "old", Namespace: namespace, Version: 1,
		Info: &releasev1.Info{Status: "deployed"}, Chart: &chartv2.Chart{Metadata: &chartv2.Metadata{}}, Manifest: `
{apiVersion: flowcontrol.apiserver.k8s.io/v1beta3, kind: FlowSchema, metadata: {name: a}}
---
{apiVersion: example.com/v1beta1, kind: Custom, metadata: {name: a}}
---
{apiVersion: v1, kind: Service, metadata: {name: a}}`}))
	run := func(version string) string {
		f.Options.ExtraVars = []string{"version=" + version}
		return f.Run(f.task("upgrade_route", "")).WantUnchanged().String()
	}
	const want = "Kubernetes 1.32 removes APIs that are in use: FlowSchema of flowcontrol.apiserver.k8s.io/v1beta3, in the Helm release kube-system/old\n"
	if next, patch := run("v1.32.0"), run("v1.31.3"); !strings.Contains(next, want) || strings.Contains(next+patch, "unchecked") || strings.Contains(patch, "removes") {
		t.Errorf("got\n%s\nand\n%s", next, patch)
	}

	// No API that this server has is due to go, so its line for one that is merely deprecated gets a release.
	_, err := f.CoreV1().RESTClient().Get().AbsPath("/api/v1/componentstatuses").Param("labelSelector", "none").DoRaw(t.Context())
	f.must(err)
	metrics, err := f.CoreV1().RESTClient().Get().AbsPath("/metrics").DoRaw(t.Context())
	f.must(err)
	m := move{version(t, "v1.34.3"), version(t, "v1.35.0")}
	for release, named := range map[string]bool{"": false, "1.35": true, "1.36": false} {
		uses := m.requestedAPIs(strings.ReplaceAll(string(metrics), `removed_release=""`, `removed_release="`+release+`"`))
		if slices.Contains(uses, "componentstatuses of v1, by a client") != named {
			t.Errorf("removed in %q: got %q", release, uses)
		}
	}
}
