package ports_test

import (
	"fmt"
	"testing"

	"example.com/runner/modules/cluster/internal/cluster"
	_ "example.com/runner/modules/cluster/internal/distro"
	"example.com/runner/modules/cluster/internal/ports"
)

func TestOf(t *testing.T) {
	type host struct {
		distribution                      cluster.DistributionName
		cni                               string
		server, embeddedRegistry, metalLB bool
	}
	for node, want := range map[host]string{
		{"k3s", "cilium", true, false, false}:      "[2379-2380/tcp 4240/tcp 6443/tcp 8472/udp 10250/tcp]",
		{"k3s", "builtin", false, false, false}:    "[8472/udp 10250/tcp]",
		{"k3s", "none", false, true, false}:        "[5001/tcp 6443/tcp 10250/tcp]",
		{"rke2", "builtin", true, false, false}:    "[2379-2380/tcp 2381/tcp 6443/tcp 8472/udp 9099/tcp 9345/tcp 10250/tcp]",
		{"rke2", "cilium", false, true, false}:     "[4240/tcp 5001/tcp 8472/udp 9345/tcp 10250/tcp]",
		{"kubeadm", "builtin", true, true, false}:  "[2379-2380/tcp 6443/tcp 10250/tcp]",
		{"kubeadm", "calico", false, false, false}: "[179/tcp 4789/udp 5473/tcp 10250/tcp]",
		{"kubeadm", "none", false, false, true}:    "[7946/tcp 7946/udp 10250/tcp]",
	} {
		n := ports.Node{CNI: node.cni, Server: node.server, EmbeddedRegistry: node.embeddedRegistry, MetalLB: node.metalLB}
		if got := fmt.Sprint(ports.Of(n, node.distribution.Traits().Ports)); got != want {
			t.Errorf("%+v: got %s, want %s", node, got, want)
		}
	}
}
