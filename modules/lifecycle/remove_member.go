package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/runner/modules/internal/cluster"
	"example.com/runner/modules/internal/quorum"
	"example.com/runner/runner"
)

func (l *leaver) isMember(m quorum.Member) bool {
	// A member has no name until it has started. One that has may have been given a dead node's address.
	return m.IsNode(l.name) || m.Name == "" && slices.ContainsFunc(l.addresses, m.IsAt)
}

// readMembership asks the server whose API answered. If that has no etcd, and the leaver may have, it asks the others.
func (l *leaver) readMembership(ctx context.Context, h, server runner.Reader) (runner.Reader, quorum.Membership, error) {
	membership, err := quorum.ReadMembership(ctx, server)
	mayBeMember := hasEtcdLabel(l.object) ||
		cluster.HasDedicatedServers(h) && slices.Contains(h.Group(cluster.Servers), l.host) && cluster.ServerRoleOf(h, l.host).RunsEtcd()
	if !errors.Is(err, quorum.ErrNoEtcd) || !mayBeMember {
		return server, membership, aboutPeer(server, err)
	}
	others, err := otherServers(h, l.host)
	if err != nil {
		return server, membership, err
	}
	var failures []error
	for _, other := range others {
		if membership, err = quorum.ReadMembership(ctx, other); err == nil {
			return other, membership, nil
		} else if !errors.Is(err, quorum.ErrNoEtcd) {
			failures = append(failures, aboutPeer(other, err))
		}
	}
	if len(failures) > 0 {
		return server, membership, runner.Hint(fmt.Errorf("cannot tell whether etcd needs %s: %w", l.name, errors.Join(failures...)), "bring another server with etcd back")
	}
	return server, membership, runner.Hint(fmt.Errorf("the cluster would have no etcd without %s", l.name), "add another server that runs it first")
}

func (l *leaver) planLeavingEtcd(ctx context.Context, h, server runner.Reader, timeout time.Duration, values *removeValues) ([]runner.Change, error) {
	if l.object != nil && !isServer(l.object) && l.installed.Role == cluster.Agent {
		return nil, nil
	}
	server, membership, err := l.readMembership(ctx, h, server)
	if errors.Is(err, quorum.ErrNoEtcd) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(membership.Members, l.isMember)
	if at < 0 {
		return nil, nil
	}
	member := membership.Members[at]
	if err := quorum.CheckDeparture(membership.Members, member.ID); err != nil {
		return nil, err
	}
	if cluster.HasDedicatedServers(h) {
		h.Warn("servers with a server_role may ask %s for etcd when they start; once it is out of the inventory, run site.yaml", l.name)
	}
	values.Destroys = append(values.Destroys, "the etcd member "+member.String())
	return []runner.Change{{Summary: "remove the etcd member " + member.String(), Apply: func(ctx context.Context, _ runner.Writer) error {
		return aboutPeer(server, membership.Remove(ctx, runner.Writer{Reader: server}, member.ID, timeout))
	}}}, nil
}
