package quorum

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/runner"
)

const etcdPort = 2379

var loopbacks = []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}

// other is another member, and the inventory host that it runs on, if there is one.
type other struct {
	listing
	host string
}

func (l listing) addresses() (found []string) {
	for _, text := range slices.Concat(l.peerURLs, l.clientURLs) {
		if parsed, err := url.Parse(text); err == nil && !slices.ContainsFunc(loopbacks, func(a netip.Addr) bool { return a.String() == parsed.Hostname() }) {
			found = append(found, parsed.Hostname())
		}
	}
	return found
}

func (l listing) isAt(addresses []string) bool {
	return slices.ContainsFunc(l.addresses(), func(address string) bool { return slices.Contains(addresses, address) })
}

func addressesOf(network cluster.Network) (texts []string) {
	for _, a := range network.Addresses {
		texts = append(texts, a.Prefix.Addr().String())
	}
	return texts
}

// askOn asks the etcd on a host, wherever it listens. This server's certificates open no other cluster's.
func (s *server) askOn(ctx context.Context, h runner.Reader, network cluster.Network) answer {
	at := func(address netip.Addr) answer {
		return ask(ctx, h.Dial, s.etcd, "https://"+netip.AddrPortFrom(address, etcdPort).String())
	}
	first := at(loopbacks[0])
	if first.health != down {
		return first
	}
	if a := at(loopbacks[1]); a.id != 0 || a.health == adrift {
		return a
	}
	for _, address := range network.Addresses {
		if a := at(address.Prefix.Addr()); a.id != 0 {
			return a
		}
	}
	return first
}

// look finds out how every member is now.
func (s *server) look(ctx context.Context) view {
	own, others, listed := s.roll(ctx)
	others = slices.DeleteFunc(others, func(o other) bool { return o.learner })
	return view{standing{name: s.h.Name(), health: own.health, why: own.why}, concurrently(others, func(o other) standing {
		a := s.askOther(ctx, o)
		return s.withMotion(ctx, o.host, standing{name: cmp.Or(o.host, o.name, strings.Join(o.peerURLs, ",")), health: a.health, why: a.why})
	}), listed}
}

// askOther goes over the cluster's network, and failing that over the member's own SSH connection.
func (s *server) askOther(ctx context.Context, o other) answer {
	checked := func(a answer) answer {
		if a.id != 0 && a.id != o.id {
			return answer{why: fmt.Sprintf("cannot be asked: member %x answers in its place", a.id)}
		}
		return a
	}
	a := answer{health: down, why: "has never started"}
	if len(o.clientURLs) > 0 {
		a = checked(ask(ctx, s.h.Dial, s.etcd, o.clientURLs[0]))
	}
	if peer, err := s.h.Peer(o.host); err == nil && a.id == 0 {
		if direct := checked(s.askOn(ctx, peer, cluster.Network{})); direct.health != unknown {
			return direct
		}
	}
	return a
}

// roll asks this member, and lists the others. If this one cannot name them, another host may.
func (s *server) roll(ctx context.Context) (own answer, others []other, listed bool) {
	own = s.askOn(ctx, s.h, s.network)
	members := own.members
	if members == nil {
		for _, a := range concurrently(s.likelyHosts(), func(h runner.Reader) answer { return s.askOn(ctx, h, cluster.Network{}) }) {
			if a.members != nil && (members == nil || a.health == voting) {
				members = a.members
			}
		}
	}
	for _, m := range members {
		if m.id != own.id && (own.id != 0 || !m.isAt(addressesOf(s.network))) {
			others = append(others, other{listing: m})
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

func (s *server) peers(hosts []string) (peers []runner.Reader) {
	for _, host := range hosts {
		if peer, err := s.h.Peer(host); err == nil && host != s.h.Name() {
			peers = append(peers, peer)
		}
	}
	return peers
}

// findHosts matches members to hosts by address: those in the inventory, and then those that hosts have.
func (s *server) findHosts(ctx context.Context, others []other) {
	match := func(peers []runner.Reader, addresses func(runner.Reader) []string) {
		if !slices.ContainsFunc(others, func(o other) bool { return o.host == "" }) {
			return
		}
		for i, held := range concurrently(peers, addresses) {
			for j := range others {
				if others[j].host == "" && others[j].isAt(held) {
					others[j].host = peers[i].Name()
				}
			}
		}
	}
	match(s.likelyHosts(), declaredAddresses)
	match(s.peers(s.h.Group("all")), declaredAddresses)
	match(s.likelyHosts(), func(h runner.Reader) []string {
		addresses, _ := runner.Shared(ctx, h, "addresses of "+h.Name(), func() ([]string, error) {
			ctx, cancel := context.WithTimeout(ctx, 2*askTimeout)
			defer cancel()
			network, err := cluster.ReadNetwork(ctx, h)
			return addressesOf(network), err
		})
		return addresses // a host that cannot be read cannot be asked or locked either
	})
}

func declaredAddresses(h runner.Reader) []string {
	addresses := []string{h.Name()}
	for _, variable := range []string{"ansible_host", "node_ip"} {
		var values []string
		if _, err := h.Var(variable, &values); err == nil {
			addresses = append(addresses, values...)
		}
	}
	return addresses
}

// lockOthers keeps another run from disrupting a second server meanwhile.
func (s *server) lockOthers(ctx context.Context, h runner.Writer) error {
	if err := h.Lock(ctx); err != nil {
		return err
	}
	var others []other
	if s.member {
		_, others, _ = s.roll(ctx)
	}
	if s.isSplit() {
		for _, peer := range s.peers(s.h.Group(cluster.Servers)) {
			if !slices.ContainsFunc(others, func(o other) bool { return o.host == peer.Name() }) {
				others = append(others, other{host: peer.Name()})
			}
		}
	}
	return errors.Join(concurrently(others, func(o other) error {
		if o.host == "" {
			h.Warn("other runs are not kept off the etcd member %s, which is on no reachable host of the inventory", cmp.Or(o.name, strings.Join(o.peerURLs, ",")))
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

func concurrently[T, R any](items []T, work func(T) R) []R {
	results := make([]R, len(items))
	var all errgroup.Group
	all.SetLimit(runner.DefaultForks)
	for i, item := range items {
		all.Go(func() error { results[i] = work(item); return nil })
	}
	_ = all.Wait() // failures are among the results
	return results
}
