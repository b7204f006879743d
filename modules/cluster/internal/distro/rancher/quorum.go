package rancher

func quorum(members int) int { return members/2 + 1 }

// stoppedMembers lists the servers without which this one, being started, can have no quorum.
func (n *node) stoppedMembers() peers {
	members := n.peers.withEtcd().members()
	stopped := members.where(func(s peer) bool { return !s.host.unit.Running() })
	others := len(members) + len(n.peers.withEtcd().unknown())
	if !n.host.data.etcd || n.host.serving() || 1+others-len(stopped) >= quorum(1+others) {
		return nil
	}
	return stopped
}
