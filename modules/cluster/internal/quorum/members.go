package quorum

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/etcd"
	"example.com/runner/modules/internal/parallel"
	"example.com/runner/runner"
)

const etcdPort = "2379"

// other is another member, and the inventory host that it runs on, if there is one.
type other struct {
	etcd.Member
	host string
}

func (o other) String() string { return cmp.Or(o.host, o.Name, strings.Join(o.Addresses, ",")) }

func (s *server) endpoint(h runner.Reader, address string) etcd.Endpoint {
	return etcd.Endpoint{URL: "https://" + net.JoinHostPort(address, etcdPort), TLS: s.etcd, Dial: h.Dial}
}

// probeOn probes the etcd on a host, wherever it listens. This server's certificates open no other cluster's.
func (s *server) probeOn(ctx context.Context, h runner.Reader, network cluster.Network) etcd.Status {
	first := s.endpoint(h, "127.0.0.1").Probe(ctx)
	if first.Health != etcd.Down {
		return first
	}
	if status := s.endpoint(h, "::1").Probe(ctx); status.ID != 0 || status.Health == etcd.NoQuorum {
		return status
	}
	for _, address := range network.HostAddresses() {
		if status := s.endpoint(h, address).Probe(ctx); status.ID != 0 {
			return status
		}
	}
	return first
}

// look finds out how every member is now.
func (s *server) look(ctx context.Context) view {
	own, others, listed := s.listMembers(ctx)
	others = slices.DeleteFunc(others, func(o other) bool { return o.Learner })
	states := parallel.Map(others, func(o other) memberState {
		status := s.probeOther(ctx, o)
		return s.withUnitState(ctx, o.host, memberState{name: o.String(), health: status.Health, why: status.Trouble})
	})
	return view{memberState{name: s.h.Name(), health: own.Health, why: own.Trouble}, states, listed}
}

// probeOther goes over the cluster's network, and failing that over the member's own SSH connection.
func (s *server) probeOther(ctx context.Context, o other) etcd.Status {
	checked := func(status etcd.Status) etcd.Status {
		if status.ID != 0 && status.ID != o.ID {
			return etcd.Status{Trouble: fmt.Sprintf("cannot be asked: member %x answers in its place", status.ID)}
		}
		return status
	}
	status := etcd.Status{Health: etcd.Down, Trouble: "has never started"}
	if o.ClientURL != "" {
		status = checked(etcd.Endpoint{URL: o.ClientURL, TLS: s.etcd, Dial: s.h.Dial}.Probe(ctx))
	}
	if peer, err := s.h.Peer(o.host); err == nil && status.ID == 0 {
		if direct := checked(s.probeOn(ctx, peer, cluster.Network{})); direct.Health != etcd.Unknown {
			return direct
		}
	}
	return status
}

// listMembers probes this member, and lists the others. If this one cannot name them, another host may.
func (s *server) listMembers(ctx context.Context) (own etcd.Status, others []other, listed bool) {
	own = s.probeOn(ctx, s.h, s.network)
	members := own.Members
	if members == nil {
		for _, status := range parallel.Map(s.likelyHosts(), func(h runner.Reader) etcd.Status { return s.probeOn(ctx, h, cluster.Network{}) }) {
			if status.Members != nil && (members == nil || status.Health == etcd.Voting) {
				members = status.Members
			}
		}
	}
	for _, m := range members {
		if m.ID != own.ID && (own.ID != 0 || !m.Is(etcd.Node{Addresses: s.network.HostAddresses()})) {
			others = append(others, other{Member: m})
		}
	}
	s.findHosts(ctx, others)
	return own, others, members != nil
}

// likelyHosts are those worth a login in search of members. The group only narrows the search.
func (s *server) likelyHosts() []runner.Reader {
	if servers := s.h.Group(cluster.Servers); slices.Contains(servers, s.h.Name()) {
		return s.peers(servers)
	}
	return s.peers(s.h.Group("all"))
}

func (s *server) peers(hosts []string) []runner.Reader { return cluster.Peers(s.h, hosts, s.h.Name()) }

// findHosts matches members to hosts by address: those in the inventory, and then those that hosts have.
func (s *server) findHosts(ctx context.Context, others []other) {
	match := func(peers []runner.Reader, addresses func(runner.Reader) []string) {
		if !slices.ContainsFunc(others, func(o other) bool { return o.host == "" }) {
			return
		}
		for i, held := range parallel.Map(peers, addresses) {
			for j := range others {
				if others[j].host == "" && others[j].Is(etcd.Node{Addresses: held}) {
					others[j].host = peers[i].Name()
				}
			}
		}
	}
	match(s.likelyHosts(), declaredAddresses)
	match(s.peers(s.h.Group("all")), declaredAddresses)
	match(s.likelyHosts(), func(h runner.Reader) []string {
		addresses, _ := runner.Shared(ctx, h, "addresses of "+h.Name(), func() ([]string, error) {
			ctx, cancel := context.WithTimeout(ctx, 2*etcd.ProbeTimeout)
			defer cancel()
			network, err := cluster.ReadNetwork(ctx, h)
			return network.HostAddresses(), err
		})
		return addresses // a host that cannot be read cannot be asked or locked either
	})
}

func declaredAddresses(h runner.Reader) []string {
	addresses, _ := cluster.DeclaredAddresses(h) // a mistake in them is for that host's tasks to report
	return append(addresses, h.Name())
}

// lockOthers keeps another run from disrupting a second server meanwhile.
func (s *server) lockOthers(ctx context.Context, h runner.Writer) error {
	if err := h.Lock(ctx); err != nil {
		return err
	}
	var others []other
	if s.member {
		_, others, _ = s.listMembers(ctx)
	}
	if cluster.HasDedicatedServers(s.h) {
		for _, peer := range s.peers(s.h.Group(cluster.Servers)) {
			if !slices.ContainsFunc(others, func(o other) bool { return o.host == peer.Name() }) {
				others = append(others, other{host: peer.Name()})
			}
		}
	}
	return errors.Join(parallel.Map(others, func(o other) error {
		if o.host == "" {
			h.Warn("other runs are not kept off the etcd member %s, which is on no reachable host of the inventory", o)
			return nil
		}
		peer, err := h.Peer(o.host)
		if err == nil {
			err = peer.Lock(ctx)
		}
		if errors.Is(err, runner.ErrUnreachable) {
			h.Warn("other runs are not kept off %s: %v", o.host, err)
			return nil
		}
		if err != nil {
			return fmt.Errorf("disrupting a server takes the lock on all of them: %w", err)
		}
		return nil
	})...)
}
