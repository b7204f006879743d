// Package ports lists the ports on which a cluster's nodes must be reachable.
package ports

import (
	"fmt"
	"slices"
)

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

// TCP is one port.
func TCP(number int, from Source, use string) Port { return Port{number, number, "tcp", from, use} }

// UDP is one port.
func UDP(number int, from Source, use string) Port { return Port{number, number, "udp", from, use} }

// Node is what decides a node's ports.
type Node struct {
	CNI              string // cilium, calico, builtin or none
	Server           bool
	EmbeddedRegistry bool
	MetalLB          bool
}

// Rule is a port, and the nodes that need it. A field that is left out allows any node.
type Rule struct {
	Port
	CNI                                            string
	OnServers, OnAgents, EmbeddedRegistry, MetalLB bool
}

var commonRules = []Rule{
	{Port: Port{2379, 2380, "tcp", Servers, "etcd"}, OnServers: true},
	{Port: TCP(6443, Anyone, "Kubernetes API"), OnServers: true},
	{Port: TCP(10250, Nodes, "kubelet")},
	{Port: TCP(179, Nodes, "Calico BGP"), CNI: "calico"},
	{Port: UDP(4789, Nodes, "Calico VXLAN"), CNI: "calico"},
	{Port: TCP(5473, Nodes, "Calico Typha"), CNI: "calico"},
	{Port: TCP(4240, Nodes, "Cilium health"), CNI: "cilium"},
	{Port: UDP(8472, Nodes, "VXLAN"), CNI: "cilium"},
	{Port: TCP(7946, Nodes, "MetalLB members"), MetalLB: true},
	{Port: UDP(7946, Nodes, "MetalLB members"), MetalLB: true},
}

// Of lists the ports on which a node must be reachable, in ascending order. own are its distribution's rules.
func Of(n Node, own []Rule) (needed []Port) {
	for _, r := range slices.Concat(commonRules, own) {
		switch {
		case r.CNI != "" && r.CNI != n.CNI:
		case r.OnServers && !n.Server, r.OnAgents && n.Server:
		case r.EmbeddedRegistry && !n.EmbeddedRegistry, r.MetalLB && !n.MetalLB:
		default:
			needed = append(needed, r.Port)
		}
	}
	slices.SortStableFunc(needed, func(a, b Port) int { return a.First - b.First })
	return needed
}

// NodePorts is Kubernetes' default range for NodePort Services. A firewall opens it, but no
// cluster needs it to form.
func NodePorts() []Port {
	return []Port{{30000, 32767, "tcp", Anyone, "NodePort Services"}, {30000, 32767, "udp", Anyone, "NodePort Services"}}
}
