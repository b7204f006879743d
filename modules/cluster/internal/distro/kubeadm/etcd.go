package kubeadm

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/runner/modules/cluster/internal/etcd"
	"example.com/runner/runner"
)

const etcdPeerPort = 2380

type etcdMember struct {
	ID       uint64   `json:"ID,string"`
	Name     string   `json:"name"`
	PeerURLs []string `json:"peerURLs"`
}

// checkEtcdMembers refuses a blank server that etcd still counts as a member: it would come back without its data.
func (n *node) checkEtcdMembers(ctx context.Context, h runner.Reader) error {
	source, err := h.Peer(n.origin.source.host)
	if err != nil {
		return err
	}
	members, err := listEtcdMembers(ctx, source)
	if err != nil {
		return aboutPeer(source.Name(), fmt.Errorf("list etcd's members: %w", err))
	}
	for _, member := range members {
		if member.Name == n.self.Name || slices.Contains(member.PeerURLs, n.self.Endpoint().URL(etcdPeerPort)) {
			return runner.Hint(fmt.Errorf("etcd still has the member %s (%x), whose data this host has lost", n.self.Name, member.ID),
				"run etcdctl member remove %x on another server, and kubectl delete node %s", member.ID, n.self.Name)
		}
	}
	return nil
}

// listEtcdMembers asks a server's own etcd, through its JSON gateway. With an external etcd there are none.
func listEtcdMembers(ctx context.Context, server runner.Reader) ([]etcdMember, error) {
	member, err := etcd.Connect(ctx, server, etcd.Kubeadm)
	if errors.Is(err, etcd.ErrNoMember) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var list struct{ Members []etcdMember }
	err = member.Call(ctx, "/v3/cluster/member/list", struct{}{}, &list)
	return list.Members, err
}
