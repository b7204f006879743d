package kubeadm

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"example.com/runner/internal/diag"
	"example.com/runner/modules/cluster/internal/etcd"
	"example.com/runner/runner"
)

// checkEtcdMembers refuses a blank server that etcd still counts as a member: it would come back without its data.
func (n *node) checkEtcdMembers(ctx context.Context, h runner.Reader) error {
	source, err := h.Peer(n.origin.source.host)
	if err != nil {
		return err
	}
	endpoint, err := etcd.Connect(ctx, source, n.origin.source.Info().Etcd)
	if errors.Is(err, etcd.ErrNoMember) { // etcd is external
		return nil
	} else if err != nil {
		return diag.About(source.Name(), err)
	}
	status := endpoint.Probe(ctx)
	if status.Members == nil {
		return diag.About(source.Name(), fmt.Errorf("list etcd's members: %w", status.Err()))
	}
	for _, member := range status.Members {
		if member.Is(etcd.Node{Name: n.self.Name, Addresses: []string{n.self.Address().String()}}) {
			return runner.Hint(fmt.Errorf("etcd still has the member %s (%x), whose data this host has lost", cmp.Or(member.Name, n.self.Name), member.ID),
				"run etcdctl member remove %x on another server, and kubectl delete node %s", member.ID, n.self.Name)
		}
	}
	return nil
}
