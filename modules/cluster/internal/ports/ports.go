// Package ports lists the ports on which a cluster's nodes must be reachable.
package ports

import "fmt"

// Source is who must reach a port.
type Source string

// The sources, from narrowest to widest.
const (
	Servers Source = "servers"
	Nodes   Source = "nodes"
	Anyone  Source = "anyone"
)

// Port is a port, or a range of them, on which a node listens.
type Port struct {
	First, Last int    // equal for one port
	Protocol    string // tcp or udp
	From        Source
	Use         string
}

// Range writes the numbers, as "6443" or with a separator, as "2379-2380".
func (p Port) Range(separator string) string {
	if p.First == p.Last {
		return fmt.Sprint(p.First)
	}
	return fmt.Sprint(p.First, separator, p.Last)
}

func (p Port) String() string { return p.Range("-") + "/" + p.Protocol }

// Node is what decides a node's ports.
type Node struct {
	Distribution     string // k3s, rke2 or kubeadm
	CNI              string // cilium, calico, builtin or none
	Server           bool
	EmbeddedRegistry bool
	MetalLB          bool
}

// Of lists the ports on which a node must be reachable, in ascending order.
func Of(n Node) []Port {
	rancher := n.Distribution == "k3s" || n.Distribution == "rke2"
	mirror := rancher && n.EmbeddedRegistry
	builtin, cilium, calico := n.CNI == "builtin", n.CNI == "cilium", n.CNI == "calico"
	table := []struct {
		needed bool
		port   Port
	}{
		{calico, Port{179, 179, "tcp", Nodes, "Calico BGP"}},
		{n.Server, Port{2379, 2380, "tcp", Servers, "etcd"}},
		{n.Server && n.Distribution == "rke2", Port{2381, 2381, "tcp", Servers, "etcd metrics"}},
		{cilium, Port{4240, 4240, "tcp", Nodes, "Cilium health"}},
		{calico, Port{4789, 4789, "udp", Nodes, "Calico VXLAN"}},
		{mirror, Port{5001, 5001, "tcp", Nodes, "registry mirror peers"}},
		{calico, Port{5473, 5473, "tcp", Nodes, "Calico Typha"}},
		{n.Server, Port{6443, 6443, "tcp", Anyone, "Kubernetes API"}},
		{!n.Server && mirror && n.Distribution == "k3s", Port{6443, 6443, "tcp", Nodes, "registry mirror"}},
		{n.MetalLB, Port{7946, 7946, "tcp", Nodes, "MetalLB members"}},
		{n.MetalLB, Port{7946, 7946, "udp", Nodes, "MetalLB members"}},
		{cilium || builtin && rancher, Port{8472, 8472, "udp", Nodes, "VXLAN"}},
		{builtin && n.Distribution == "rke2", Port{9099, 9099, "tcp", Nodes, "Canal health"}},
		{n.Server && n.Distribution == "rke2", Port{9345, 9345, "tcp", Anyone, "RKE2 supervisor"}},
		{!n.Server && mirror && n.Distribution == "rke2", Port{9345, 9345, "tcp", Nodes, "registry mirror"}},
		{true, Port{10250, 10250, "tcp", Nodes, "kubelet"}},
	}
	var needed []Port
	for _, row := range table {
		if row.needed {
			needed = append(needed, row.port)
		}
	}
	return needed
}

// NodePorts is Kubernetes' default range for NodePort Services. A firewall opens it, but no
// cluster needs it to form.
func NodePorts() []Port {
	return []Port{{30000, 32767, "tcp", Anyone, "NodePort Services"}, {30000, 32767, "udp", Anyone, "NodePort Services"}}
}
