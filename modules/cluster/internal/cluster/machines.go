package cluster

import (
	"context"
	"slices"
	"strings"

	"example.com/runner/internal/recent"
	"example.com/runner/runner"
)

// Machine is an inventory host, with what a cluster-wide network must know about it.
type Machine struct {
	Host string
	// NodeIdentity has the host's name, and no address, if Unread is set.
	NodeIdentity
	Kernel  string
	Network Network
	Unread  error
}

// Members lists the hosts of the groups servers and agents, sorted, whatever --limit says.
func Members(h runner.Reader) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(h.Group(Servers), h.Group(Agents)))))
}

// ReadMachines reads hosts in parallel. A failure is kept with its machine.
func ReadMachines(ctx context.Context, h runner.Reader, hosts []string) []Machine {
	return InParallel(Forks(h), hosts, func(host string) Machine {
		m := Machine{Host: host, NodeIdentity: NodeIdentity{Name: host}}
		m.Unread = m.read(ctx, h)
		return m
	})
}

func (m *Machine) read(ctx context.Context, h runner.Reader) error {
	peer, err := h.Peer(m.Host)
	if err != nil {
		return err
	}
	results, err := peer.ReadAll(recent.WillDo(ctx), runner.Command{Args: []string{"uname", "-r"}}, NetworkCommand())
	if err != nil {
		return err
	}
	m.Kernel = strings.TrimSpace(results[0].Stdout)
	if m.Network, err = ParseNetwork(results[1]); err != nil {
		return err
	}
	node, err := PeerNode(ctx, h, m.Host)
	if err == nil {
		m.NodeIdentity = node
	}
	return err
}
