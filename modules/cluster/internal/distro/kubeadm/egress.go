package kubeadm

import (
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/internal/egress"
	"example.com/runner/modules/internal/hostfs"
)

// egressFile is containerd's environment. Only a node with node_proxy or node_ca_files has it.
const egressFile = "/etc/containerd/runner-egress.env"

// containerdEgressFiles are its environment, and the recorder that names it.
func (n *node) containerdEgressFiles() []hostfs.Want {
	if !n.egress.Any() {
		return []hostfs.Want{recorder(containerd), hostfs.Absent{Path: egressFile}}
	}
	s := n.want.Cluster
	domain, _ := dig(n.clusterOverrides(), "networking")["dnsDomain"].(string)
	text := n.egress.RuntimeFile("", egress.Cluster{Ranges: cluster.WithCommas(s.Pods) + "," + cluster.WithCommas(s.Services), Domain: domain,
		APIHosts: cluster.EndpointHosts(n.args.APIVIP, n.args.APIEndpoint)})
	return []hostfs.Want{hostfs.SecretFile(egressFile, generatedHeading+text), recorder(containerd, egressFile)}
}
