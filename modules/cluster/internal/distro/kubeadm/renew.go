package kubeadm

import (
	"context"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/runner"
)

// The kubelet starts a static pod's container again when it ends. Moving the manifests away, as
// upstream advises, would leave the server down if the run died meanwhile.
const renewScript = `trap '' HUP PIPE
"$1" certs renew all || exit
ctr() { command ctr --namespace k8s.io "$@"; }
running() {
	ids=$(ctr containers list --quiet "labels.\"io.kubernetes.container.name\"==$1,labels.\"io.kubernetes.pod.namespace\"==kube-system")
	[ -z "$ids" ] || ctr tasks list | grep -F "$ids" | sed -n 's/ .* RUNNING *$//p'
}
for name in kube-scheduler kube-controller-manager kube-apiserver etcd; do
	for id in $(running "$name"); do
		ctr tasks kill "$id" || exit
		waited=0
		while running "$name" | grep -qx "$id"; do
			[ $((waited += 1)) -lt 15 ] || ctr tasks kill --signal KILL "$id"
			sleep 1
		done
	done
done
for name in etcd kube-apiserver kube-controller-manager kube-scheduler; do
	while [ -e "/etc/kubernetes/manifests/$name.yaml" ] && [ -z "$(running "$name")" ]; do sleep 1; done
done`

// Renewal implements cluster.Node. An agent has only the kubelet's certificate, which renews itself.
func (m observed) Renewal() (runner.Change, bool) {
	return runner.Change{Disrupts: runner.Disruption{Action: runner.Restart, Unit: controlPlane}, Apply: func(ctx context.Context, h runner.Writer) error {
		return h.Do(ctx, runner.Command{Script: renewScript, Args: []string{binDir + "/kubeadm"}})
	}}, m.installation.Role == cluster.Server
}
