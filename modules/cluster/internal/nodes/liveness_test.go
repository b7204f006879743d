package nodes

import (
	"fmt"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/runner/internal/event"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/runner"
	"example.com/runner/runner/playtest"
)

// The Node says Ready throughout, as it does for most of a minute after its kubelet has gone.
func TestNodeWaitSeesThatTheKubeletIsGone(t *testing.T) {
	l, api := twoServers(t)
	agent, p := l.Hosts[2], playtest.New(t, l.ClusterInventory(2, ""), cluster.WithSpec(Modules()...)...)
	must := func(_ any, err error) {
		if err != nil {
			t.Error(err)
		}
	}
	api.AddNode(t, "node3", func(node *corev1.Node) { node.Status.NodeInfo.BootID = "an earlier boot" })
	leases, lease := api.CoordinationV1().Leases(corev1.NamespaceNodeLease), &coordinationv1.Lease{}
	lease.Name, lease.Spec.RenewTime = "node3", &metav1.MicroTime{Time: time.Now().Add(-5 * time.Second)}
	must(leases.Create(t.Context(), lease, metav1.CreateOptions{}))
	defer func() { must(nil, leases.Delete(t.Context(), "node3", metav1.DeleteOptions{})) }()
	beat := func() {
		current, err := leases.Get(t.Context(), "node3", metav1.GetOptions{})
		must(nil, err)
		current.Spec.RenewTime = new(metav1.NowMicro())
		must(leases.Update(t.Context(), current, metav1.UpdateOptions{}))
	}
	wait := func(arguments string) string {
		return "- hosts: node3\n  gather_facts: false\n  tasks:\n    - node_wait: {" + arguments + "}\n"
	}
	const silent = "node3 has sent no new heartbeat"

	p.Run(wait("timeout: 4")).WantFailed("node3 has not reported since the reboot")
	p.Run(wait("timeout: 4, state: registered")).WantFailed("node3 has not reported since the reboot")
	p.Run(wait("timeout: 4, kubeconfig: " + api.Kubeconfig)).WantFailed(silent)
	must(api.CoreV1().Nodes().PatchStatus(t.Context(), "node3",
		fmt.Appendf(nil, `{"status": {"nodeInfo": {"bootID": %q}}}`, agent.Run(t, "cat /proc/sys/kernel/random/boot_id"))))
	p.Run(wait("timeout: 4")).WantFailed(silent)

	t.Log("a service that runs counts once it has sent a heartbeat")
	agent.Run(t, "systemd-run --collect --unit kubelet sleep 600")
	defer agent.Run(t, "systemctl stop kubelet")
	p.Run(wait("timeout: 4")).WantFailed(silent)
	beat()
	p.Run(wait("timeout: 60")).WantUnchanged()

	p.Options.Events = func(e runner.Event) {
		if e.Kind == event.Progress {
			beat()
		}
	}
	p.Run(wait("timeout: 60, kubeconfig: " + api.Kubeconfig)).WantUnchanged()
}
