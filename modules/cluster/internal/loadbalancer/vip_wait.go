package loadbalancer

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/modules/internal/steps"
	"example.com/runner/runner"
)

// waits are for this server's pod alone, so that a server which is down does not hold up its own repair.
func (t vipTask) waits(want corev1.PodTemplateSpec) []runner.Change {
	if t.Wait == 0 {
		return nil
	}
	return []runner.Change{steps.Passive("wait for the API at "+t.endpoint(), func(ctx context.Context) error {
		if _, err := t.Connect(ctx, t.h); t.apiDown(err) {
			return nil
		}
		err := runner.Until(ctx, t.Wait, "kube-vip on "+t.self.Name, func(ctx context.Context) error { return t.podRuns(ctx, want) })
		if err != nil {
			return runner.Hint(err, "check that the node can get the image %s", want.Spec.Containers[0].Image)
		}
		return runner.Hint(runner.Until(ctx, t.Wait, "the API at "+t.endpoint(), t.dial),
			"read the log of kube-vip's pods in kube-system; the network must let a server announce a second address, which most clouds do not")
	})}
}

// apiDown only warns, because the servers that the playbook starts next may be what etcd is waiting for.
func (t vipTask) apiDown(err error) bool {
	down := errors.Is(err, kubeapi.ErrDown)
	if down {
		t.h.Warn("kube-vip is unchecked: %v", err)
	}
	return down
}

func (t vipTask) podRuns(ctx context.Context, want corev1.PodTemplateSpec) error {
	client, err := t.Connect(ctx, t.h)
	if err != nil {
		return err
	}
	pods, err := client.CoreV1().Pods(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{
		LabelSelector: nameLabel + "=" + vipName, FieldSelector: fields.OneTermEqualSelector("spec.nodeName", t.self.Name).String()})
	if err != nil {
		return kubeapi.WhileWaiting(err, "list the pods")
	}
	for _, pod := range pods.Items {
		if pod.DeletionTimestamp != nil || pod.Annotations[specAnnotation] != want.Annotations[specAnnotation] {
			continue
		}
		if trouble := manifests.PodTrouble(pod.Status); trouble != "" {
			return fmt.Errorf("pod %s: %s", pod.Name, trouble)
		}
		return nil
	}
	return errors.New("the node has no pod with the wanted settings")
}
