// Package cluster knows what every Kubernetes distribution shares: where it keeps its files, how
// to find it on a host, and how nodes are named and addressed. It does not talk to the API.
package cluster

import (
	"fmt"
	"slices"

	"example.com/runner/internal/diag"
)

// The inventory groups that make a cluster.
const (
	Servers = "servers"
	Agents  = "agents"
)

// APIPort is where every distribution serves the Kubernetes API.
const APIPort = 6443

// Role is what a node does.
type Role string

// The roles. kubeadm calls them control plane and worker.
const (
	Server Role = "server"
	Agent  Role = "agent"
)

// Distribution is a way of installing Kubernetes.
type Distribution string

// The distributions.
const (
	K3s     Distribution = "k3s"
	RKE2    Distribution = "rke2"
	Kubeadm Distribution = "kubeadm"
)

// Distributions lists them all.
func Distributions() []Distribution { return []Distribution{K3s, RKE2, Kubeadm} }

// ParseDistribution refuses an unknown name, with the nearest known one.
func ParseDistribution(name string) (Distribution, error) {
	if slices.Contains(Distributions(), Distribution(name)) {
		return Distribution(name), nil
	}
	return "", diag.Suggest(fmt.Errorf("unknown distribution %q", name), name, []string{string(K3s), string(RKE2), string(Kubeadm)})
}

// Layout is a distribution's files, units, ports and default ranges.
type Layout struct {
	ConfigDir, DataDir    string
	AdminKubeconfig       string // on servers only
	ServerUnit, AgentUnit string // without ".service"
	JoinPort              int
	PodRange              string
	ServiceRange          string
}

// Layout returns the distribution's defaults.
func (d Distribution) Layout() Layout {
	switch d {
	case K3s:
		return Layout{"/etc/rancher/k3s", "/var/lib/rancher/k3s", "/etc/rancher/k3s/k3s.yaml",
			"k3s", "k3s-agent", APIPort, "10.42.0.0/16", "10.43.0.0/16"}
	case RKE2:
		return Layout{"/etc/rancher/rke2", "/var/lib/rancher/rke2", "/etc/rancher/rke2/rke2.yaml",
			"rke2-server", "rke2-agent", 9345, "10.42.0.0/16", "10.43.0.0/16"}
	case Kubeadm:
		return Layout{"/etc/kubernetes", "/var/lib/kubelet", "/etc/kubernetes/admin.conf",
			"kubelet", "kubelet", APIPort, "10.244.0.0/16", "10.96.0.0/16"}
	}
	return Layout{}
}

// Unit is the service that runs a node of this role.
func (d Distribution) Unit(role Role) string {
	if role == Server {
		return d.Layout().ServerUnit
	}
	return d.Layout().AgentUnit
}

// The refusal of a cluster in which nothing would serve Services. The problem takes the CNI's name.
const (
	NoProxyProblem = "kube-proxy is turned off, but cni %s does not replace it, so no Service would work"
	NoProxyRemedy  = "leave out cilium_kube_proxy_replacement (the module's kube_proxy) for this cluster, or set cni to cilium"
)
