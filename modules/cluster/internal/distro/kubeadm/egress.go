package kubeadm

import (
	"context"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/internal/egress"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

// egressFile is containerd's environment. Only a node with node_proxy or node_ca_files has it.
const egressFile = "/etc/containerd/runner-egress.env"

// planTrust comes before any download. had says that the node has had settings of ours.
func (n *node) planTrust(ctx context.Context, h runner.Reader, s *software, had bool) (err error) {
	if n.egress, err = egress.Read(ctx, h); err != nil || len(n.egress.Authorities) == 0 && !had {
		return err
	}
	changes, err := n.egress.PlanTrust(ctx, h)
	s.add("", changes...)
	return err
}

// containerdEgressFiles are its environment, and the recorder that names it.
func (n *node) containerdEgressFiles() []hostfs.Want {
	if !n.egress.Any() {
		return []hostfs.Want{recorder(containerd), hostfs.Absent{Path: egressFile}}
	}
	s := n.want.Cluster
	networking, _ := n.clusterOverrides()["networking"].(object)
	domain, _ := networking["dnsDomain"].(string)
	text := n.egress.RuntimeFile("", egress.Cluster{Ranges: joinRanges(s.Pods) + "," + joinRanges(s.Services), Domain: domain,
		APIHosts: cluster.EndpointHosts(n.args.APIVIP, n.args.APIEndpoint)})
	return []hostfs.Want{hostfs.SecretFile(egressFile, generatedHeading+text), recorder(containerd, egressFile)}
}
