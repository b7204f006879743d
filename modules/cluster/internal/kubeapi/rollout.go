package kubeapi

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/runner/modules/internal/steps"
	"example.com/runner/runner"
)

// Workload names a DaemonSet or a Deployment.
type Workload struct{ Kind, Namespace, Name string }

// AwaitRollout is WaitRolledOut as a passive change. Plan it for unchanged workloads too, which an earlier run may have left rolling.
func (c *Client) AwaitRollout(timeout time.Duration, what string, workloads ...Workload) runner.Change {
	return steps.Passive("wait for "+what, func(ctx context.Context) error { return c.WaitRolledOut(ctx, timeout, what+" to be ready", workloads) })
}

// WaitRolledOut waits until every pod of the workloads is up to date and ready. If it gives up,
// the error has their state, and that of the pods which hold them back.
func (c *Client) WaitRolledOut(ctx context.Context, timeout time.Duration, what string, workloads []Workload) error {
	var lagging map[Workload]*metav1.LabelSelector
	err := runner.Until(ctx, timeout, what, func(ctx context.Context) error {
		behind := map[Workload]*metav1.LabelSelector{}
		var states []string
		for _, w := range workloads {
			state, selector, err := c.rolloutState(ctx, w)
			if err != nil {
				if ctx.Err() == nil {
					lagging = nil // the failed read is the whole story
				}
				return WhileWaiting(err, "read %s %s", w.Kind, w.Name)
			}
			if state != "" {
				behind[w], states = selector, append(states, fmt.Sprintf("%s %s: %s", w.Kind, w.Name, state))
			}
		}
		if lagging = behind; len(states) > 0 {
			return errors.New(strings.Join(states, "; "))
		}
		return nil
	})
	if err == nil || ctx.Err() != nil {
		return err
	}
	var pods []string
	for _, w := range workloads {
		if selector := lagging[w]; selector != nil {
			pods = append(pods, c.troubledPods(ctx, w.Namespace, selector)...)
		}
	}
	if len(pods) > 0 {
		return fmt.Errorf("%w; %s", err, strings.Join(pods, "; "))
	}
	return err
}

// rolloutState is empty for a workload that is rolled out.
func (c *Client) rolloutState(ctx context.Context, w Workload) (string, *metav1.LabelSelector, error) {
	if w.Kind == "DaemonSet" {
		set, err := c.AppsV1().DaemonSets(w.Namespace).Get(ctx, w.Name, metav1.GetOptions{})
		if err != nil {
			return "", nil, err
		}
		return daemonSetState(set), set.Spec.Selector, nil
	}
	deployment, err := c.AppsV1().Deployments(w.Namespace).Get(ctx, w.Name, metav1.GetOptions{})
	if err != nil {
		return "", nil, err
	}
	return deploymentState(deployment), deployment.Spec.Selector, nil
}

const notSeen = "its controller has not seen the latest change"

func daemonSetState(set *appsv1.DaemonSet) string {
	status, wanted := set.Status, set.Status.DesiredNumberScheduled
	switch {
	case status.ObservedGeneration < set.Generation:
		return notSeen
	case wanted == 0:
		return "no node can run it"
	case status.UpdatedNumberScheduled < wanted && set.Spec.UpdateStrategy.Type != appsv1.OnDeleteDaemonSetStrategyType:
		return fmt.Sprintf("%d of %d pods updated", status.UpdatedNumberScheduled, wanted)
	case status.NumberAvailable < wanted:
		return fmt.Sprintf("%d of %d pods ready", status.NumberAvailable, wanted)
	}
	return ""
}

func deploymentState(deployment *appsv1.Deployment) string {
	status, wanted := deployment.Status, *deployment.Spec.Replicas
	switch {
	case status.ObservedGeneration < deployment.Generation:
		return notSeen
	case status.UpdatedReplicas < wanted:
		return fmt.Sprintf("%d of %d pods updated", status.UpdatedReplicas, wanted)
	case status.Replicas > status.UpdatedReplicas:
		return fmt.Sprintf("%d of %d pods are old", status.Replicas-status.UpdatedReplicas, status.Replicas)
	case status.AvailableReplicas < wanted:
		return fmt.Sprintf("%d of %d pods ready", status.AvailableReplicas, wanted)
	}
	return ""
}

// troubledPods describes a few pods that are not ready.
func (c *Client) troubledPods(ctx context.Context, namespace string, selector *metav1.LabelSelector) []string {
	pods, err := c.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(selector)})
	if err != nil {
		return []string{Explain(err, "list the pods").Error()}
	}
	var troubled []string
	for _, pod := range pods.Items {
		if trouble := PodTrouble(pod.Status); trouble != "" && len(troubled) < 3 {
			where := ""
			if pod.Spec.NodeName != "" {
				where = " on " + pod.Spec.NodeName
			}
			troubled = append(troubled, fmt.Sprintf("pod %s%s: %s", pod.Name, where, trouble))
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
