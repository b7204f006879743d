package cluster

import (
	"context"
	"strings"

	"example.com/runner/modules/cluster/internal/batch"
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

// ReadMachines reads hosts of the inventory in parallel. A failure is kept with its machine.
func ReadMachines(ctx context.Context, h runner.Reader, hosts []string) []Machine {
	machines, _ := AskHosts(h, hosts, func(peer runner.Reader) (Machine, error) {
		m := Machine{Host: peer.Name()}
		var reads batch.Reads
		reads.Text(&m.Kernel, runner.Command{Args: []string{"uname", "-r"}})
		batch.Ask(&reads, &m.Network, NetworkCommand(), ParseNetwork)
		if m.Unread = reads.Run(ctx, peer); m.Unread == nil {
			m.NodeIdentity, m.Unread = PeerNode(ctx, h, m.Host)
		}
		if m.Kernel = strings.TrimSpace(m.Kernel); m.Unread != nil {
			m.NodeIdentity = NodeIdentity{Name: m.Host}
		}
		return m, nil
	})
	return machines
}
