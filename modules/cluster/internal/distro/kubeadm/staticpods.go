package kubeadm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/runner"
)

// controlPlaneReady asks this server's own API. The kubelet must have read the manifests that replace the outdated ones.
func (n *node) controlPlaneReady(ctx context.Context, h runner.Reader, outdated []outdatedPod) error {
	own, err := kubeapi.Through(ctx, h)
	if err != nil {
		return err
	}
	defer own.Close()
	if err := checkStaticPods(ctx, own, n.self.Name, outdated); err != nil {
		return err
	}
	return own.CheckReady(ctx, h.Name())
}

// checkStaticPods asks the kubelet itself whether the control plane has settled. A new release gives
// static pods new ids, and replaces etcd and the API server only some time after it has started.
func checkStaticPods(ctx context.Context, api *kubeapi.Client, node string, outdated []outdatedPod) error {
	list := func(path string) (pods corev1.PodList, err error) {
		text, err := api.CoreV1().RESTClient().Get().AbsPath("/api/v1/nodes/" + node + "/proxy/" + path).DoRaw(ctx)
		if err == nil {
			err = json.Unmarshal(text, &pods)
		}
		return pods, err
	}
	wanted, err := list("pods")
	if err != nil {
		return kubeapi.Explain(err, "ask the kubelet for its pods")
	}
	running, err := list("runningpods/")
	if err != nil && !apierrors.IsMethodNotSupported(err) { // as with enableDebuggingHandlers: false
		return kubeapi.Explain(err, "ask the kubelet what runs")
	}
	return cmp.Or(checkRead(outdated, wanted.Items), controlPlaneSettled(wanted.Items, running.Items))
}

func controlPlaneSettled(wanted, running []corev1.Pod) error {
	hasAPI := false
	for _, pod := range wanted {
		if pod.Labels["tier"] != "control-plane" || pod.Annotations["kubernetes.io/config.source"] != "file" {
			continue
		}
		hasAPI = hasAPI || pod.Labels["component"] == "kube-apiserver"
		// They share the host's ports, so the old one would answer the new one's probes.
		if slices.ContainsFunc(running, func(other corev1.Pod) bool {
			return other.Namespace == pod.Namespace && other.Name == pod.Name && other.UID != pod.UID
		}) {
			return fmt.Errorf("it has yet to replace the pod %s", pod.Name)
		}
		if !slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.ContainersReady && c.Status == corev1.ConditionTrue
		}) {
			return fmt.Errorf("the pod %s is not ready", pod.Name)
		}
	}
	if !hasAPI {
		return errors.New("it has not read the API server's manifest")
	}
	return nil
}
