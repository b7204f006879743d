package examples

import (
	"context"
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	"example.com/runner/internal/testing/simulated"
	"example.com/runner/internal/testing/standin"
)

// offerGPUs stands in for the device plugin, on each node where its pod counts as running.
func offerGPUs(ctx context.Context, client kubernetes.Interface, _ dynamic.Interface) error {
	pods, err := client.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{LabelSelector: "name=nvidia-device-plugin-ds", FieldSelector: "status.phase=" + string(corev1.PodRunning)})
	if err != nil {
		return err
	}
	for _, pod := range pods.Items {
		_, patchErr := client.CoreV1().Nodes().Patch(ctx, pod.Spec.NodeName, types.MergePatchType,
			[]byte(`{"status": {"capacity": {"nvidia.com/gpu": "8"}, "allocatable": {"nvidia.com/gpu": "8"}}}`), metav1.PatchOptions{}, "status")
		err = errors.Join(err, patchErr)
	}
	return err
}

// RKE2, the VIP, the GPUs and NVIDIA's packages are stand-ins. apt, systemd and the control plane are real.
func TestGPUCluster(t *testing.T) {
	l := newLab(t, 2)
	source, agent := standin.Source(t, l, standin.RKE2), l.Hosts[1]
	publish(t, source, "nvidia-device-plugin/v0.20.0/nvidia-device-plugin.yml")
	e := newExample(t, l, "rke2.yaml", 1, standin.Vars(source, standin.RKE2)+"gpu_repository: none\n")
	e.simulate(t, "/etc/rancher/rke2/rke2.yaml", offerGPUs)
	simulated.PCIDevices(t, agent, "0x030200=0x2330", "0x068000=0x22a3")
	blank := l.Fingerprint(t)
	e.Site(t).WantFailed("package sources lack", "nvidia-fabricmanager")
	blank.WantUnchanged(t)

	simulated.NVIDIAPackages(t, agent)
	e.Site(t).WantChanged("start nvidia-fabricmanager")
	want(t, "the nodes", e.kubectl(t, "get", "nodes", readiness), "True True")
	want(t, "the GPUs", e.kubectl(t, "get", "nodes", `-o=jsonpath={range .items[*]}{.metadata.name}={.status.allocatable.nvidia\.com/gpu};{end}`), "node1=;node2=8;")
	want(t, "the plugin's runtime", e.kubectl(t, "get", "pods", "-A", "-l", "name=nvidia-device-plugin-ds", "-o=jsonpath={.items[*].spec.runtimeClassName}"), "nvidia")
	agent.Run(t, `grep -qF "https://$1:9345" /etc/rancher/rke2/config.yaml; grep -q "^environment .* /etc/default/rke2-agent$" /run/runner-rke2-agent.started`, e.vip)
	e.Site(t).WantUnchanged()
}
