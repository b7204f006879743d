package manifests

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"example.com/runner/modules/cluster/internal/kubeapi"
)

// Workload names a DaemonSet or a Deployment.
func Workload(kind, namespace, name string) Ref { return Ref{"apps", kind, namespace, name} }

// RolledOut is the goal of a DaemonSet or a Deployment that the cluster cannot do without. Unlike
// Ready, it refuses a DaemonSet without pods, and does not wait for updates that are left to the user.
func RolledOut(o *Object) error {
	if o == nil {
		return errAbsent
	}
	count := func(name string) int64 { return Field[int64](o, "status."+name) }
	wanted, updated, available := Field[int64](o, "spec.replicas"), count("updatedReplicas"), count("availableReplicas")
	everywhere := o.GetKind() == "DaemonSet"
	if everywhere {
		wanted, updated, available = count("desiredNumberScheduled"), count("updatedNumberScheduled"), count("numberAvailable")
	}
	switch all := count("replicas"); {
	case count("observedGeneration") < o.GetGeneration():
		return errUnseen
	case everywhere && wanted == 0:
		return errors.New("no node can run it")
	case updated < wanted && Field[string](o, "spec.updateStrategy.type") != "OnDelete":
		return fmt.Errorf("%d of %d pods updated", updated, wanted)
	case all > updated:
		return fmt.Errorf("%d of %d pods are old", all-updated, all)
	case available < wanted:
		return fmt.Errorf("%d of %d pods ready", available, wanted)
	}
	return nil
}

// troubledPods describes the pods that are not ready, of those objects that select pods.
func troubledPods(ctx context.Context, client *kubeapi.Client, objects []*Object) (troubled []string) {
	for _, o := range objects {
		var selector metav1.LabelSelector
		err := runtime.DefaultUnstructuredConverter.FromUnstructured(Field[Fields](o, "spec.selector"), &selector)
		if err != nil || selector.Size() == 0 {
			continue
		}
		pods, err := client.CoreV1().Pods(o.GetNamespace()).List(ctx, metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(&selector)})
		if err != nil {
			return append(troubled, kubeapi.Explain(err, "list the pods").Error())
		}
		for _, pod := range pods.Items {
			if trouble := PodTrouble(pod.Status); trouble != "" {
				troubled = append(troubled, fmt.Sprintf("pod %s on %s: %s", pod.Name, cmp.Or(pod.Spec.NodeName, "no node"), trouble))
			}
		}
	}
	return troubled
}

// PodTrouble says why a pod is not ready, or is empty.
func PodTrouble(status corev1.PodStatus) string {
	for _, container := range slices.Concat(status.InitContainerStatuses, status.ContainerStatuses) {
		if waiting := container.State.Waiting; waiting != nil && waiting.Reason != "PodInitializing" {
			return strings.TrimSpace(fmt.Sprintf("container %s is in %s %s", container.Name, waiting.Reason, waiting.Message))
		}
	}
	for _, condition := range status.Conditions {
		switch {
		case condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue:
			return ""
		case condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse:
			return "not scheduled: " + condition.Message
		}
	}
	return string(status.Phase) + ", not ready"
}

// Variable is the value that a pod's first container with this environment variable gives it.
func Variable(containers []corev1.Container, name string) string {
	for _, container := range containers {
		for _, v := range container.Env {
			if v.Name == name {
				return v.Value
			}
		}
	}
	return ""
}
