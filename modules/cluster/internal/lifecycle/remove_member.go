package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/etcd"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/quorum"
	"example.com/runner/modules/internal/lists"
	"example.com/runner/runner"
)

// findMember is nil only if the node to remove is known to have no member: it is no server, or each member is another machine's.
func (l *removal) findMember(members []etcd.Member, isServer bool) (*etcd.Member, error) {
	var own []etcd.Member
	var unknown []string
	rivals := lists.Map(slices.Concat(l.otherNodes, l.otherHosts), identity.etcdNode)
	for _, m := range members {
		switch {
		case m.Is(l.etcdNode(), rivals...), l.name == m.String():
			own = append(own, m)
		case !slices.ContainsFunc(rivals, func(rival etcd.Node) bool { return m.Is(rival, l.etcdNode()) }):
			unknown = append(unknown, m.String())
		}
	}
	switch {
	case len(own) == 1:
		return &own[0], nil
	case len(own) > 1:
		return nil, runner.Hint(fmt.Errorf("etcd has several members that could be %s: %v", l.name, own),
			"remove the one that is left over first, with -e node=MEMBER")
	case isServer && len(unknown) > 0:
		return nil, runner.Hint(fmt.Errorf("no etcd member is known to be %s, and it may be one of these: %s", l.name, strings.Join(unknown, ", ")),
			"remove its member first, with -e node=MEMBER")
	}
	return nil, nil
}

// askOwnMember asks the leaving host's etcd for its member's name. If it does not answer, names and addresses must do.
func (l *removal) askOwnMember(ctx context.Context, h runner.Reader) {
	if !l.reachable || l.installed.Role != cluster.Server {
		return
	}
	if seen, err := quorum.FirstMembership(ctx, cluster.Peers(h, []string{l.host})); err == nil {
		l.member = seen.Own().Name
	}
}

// readMembership asks the server whose API answered. If that has no etcd, and the node to remove may have, it asks the others.
func (l *removal) readMembership(ctx context.Context, h, server runner.Reader) (quorum.Membership, error) {
	membership, err := quorum.FirstMembership(ctx, []runner.Reader{server})
	mayBeMember := kubeapi.HasLabel(l.object, kubeapi.EtcdLabel) ||
		cluster.HasDedicatedServers(h) && slices.Contains(h.Group(cluster.Servers), l.host) && cluster.ServerRoleOf(h, l.host).RunsEtcd()
	if !errors.Is(err, etcd.ErrNoMember) || !mayBeMember {
		return membership, err
	}
	if membership, err = quorum.FirstMembership(ctx, servers(h, l.host)); errors.Is(err, etcd.ErrNoMember) {
		err = runner.Hint(fmt.Errorf("the cluster would have no etcd without %s", l.name), "add another server that runs it first")
	} else if err != nil {
		err = runner.Hint(fmt.Errorf("cannot tell whether etcd needs %s: %w", l.name, err), "bring another server with etcd back")
	}
	return membership, err
}

func (l *removal) planLeavingEtcd(ctx context.Context, h, server runner.Reader, timeout time.Duration, values *removeValues) ([]runner.Change, error) {
	if l.object != nil && !kubeapi.IsServer(l.object) && l.installed.Role == cluster.Agent {
		return nil, nil
	}
	membership, err := l.readMembership(ctx, h, server)
	if errors.Is(err, etcd.ErrNoMember) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	l.askOwnMember(ctx, h)
	isServer := kubeapi.IsServer(l.object) || l.installed.Role == cluster.Server || slices.Contains(h.Group(cluster.Servers), l.host)
	member, err := l.findMember(membership.Members, isServer)
	if member == nil {
		return nil, err
	}
	if err := quorum.CheckDeparture(membership.Members, member.ID); err != nil {
		return nil, err
	}
	if cluster.HasDedicatedServers(h) {
		h.Warn("servers with a server_role may ask %s for etcd when they start; once it is out of the inventory, run site.yaml", l.name)
	}
	values.Destroys = append(values.Destroys, "the etcd member "+member.String())
	return []runner.Change{{Summary: "remove the etcd member " + member.String(), Apply: func(ctx context.Context, h runner.Writer) error {
		return membership.Remove(ctx, h, member.ID, timeout)
	}}}, nil
}
