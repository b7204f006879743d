package etcd

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
)

// Member is an entry of etcd's member list. It has no name and no client URL until it has started.
type Member struct {
	ID        uint64
	Name      string
	ClientURL string
	// Addresses are the hosts in its URLs, without loopback addresses.
	Addresses []string
	Learner   bool
	// Trouble is set by whoever probes the member, unless it votes.
	Trouble string
	// Unasked means that the probe did not reach it, so it may vote all the same.
	Unasked bool
}

func memberOf(listed *pb.Member) Member {
	m := Member{ID: listed.ID, Name: listed.Name, ClientURL: cmp.Or(listed.ClientURLs...), Learner: listed.IsLearner}
	for _, text := range slices.Concat(listed.PeerURLs, listed.ClientURLs) {
		if parsed, err := url.Parse(text); err == nil && parsed.Hostname() != "127.0.0.1" && parsed.Hostname() != "::1" {
			m.Addresses = append(m.Addresses, parsed.Hostname())
		}
	}
	return m
}

func (m Member) String() string { return cmp.Or(m.Name, fmt.Sprintf("%x", m.ID)) }

// CountVotes counts the members that have a vote, and those of them that are seen to use it.
func CountVotes(members []Member) (voters, voting int) {
	for _, m := range members {
		if m.Learner {
			continue
		}
		if voters++; m.Trouble == "" {
			voting++
		}
	}
	return voters, voting
}

// Node is what is known of a machine that may run a member. Any part may be empty.
type Node struct {
	Name string
	// MemberName is what the Node object, or the machine's own etcd, says that its member is called.
	MemberName string
	Addresses  []string
}

// Is reports whether the member is the node's: it matches the node, and no rival matches as well.
// A member that has never started has only its address, so it belongs to any node that has that address.
func (m Member) Is(node Node, rivals ...Node) bool {
	own := m.match(node)
	return own > noMatch && (m.Name == "" || !slices.ContainsFunc(rivals, func(rival Node) bool { return m.match(rival) >= own }))
}

// An address counts least, because a new machine may have been given a dead one's.
const (
	noMatch = iota
	byAddress
	bySuffixedName
	byName
)

// Some distributions name a member after its node, with a random suffix.
var randomSuffix = regexp.MustCompile(`^-[0-9a-f]{8}$`)

func (m Member) match(node Node) int {
	suffix, hasPrefix := strings.CutPrefix(m.Name, node.Name)
	switch {
	case m.Name != "" && (m.Name == node.MemberName || m.Name == node.Name):
		return byName
	case node.Name != "" && hasPrefix && randomSuffix.MatchString(suffix):
		return bySuffixedName
	case slices.ContainsFunc(m.Addresses, func(address string) bool { return slices.Contains(node.Addresses, address) }):
		return byAddress
	}
	return noMatch
}
