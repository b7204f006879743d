package rancher

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/runner"
)

// joinPlan is how a node comes to be in its cluster.
type joinPlan struct {
	// bootstraps and joins are both false for a node that is in it already.
	bootstraps, joins bool
	// through is a server that holds the cluster. It is nil if none is known.
	through *peer
	// awaits names the server that has yet to bootstrap the cluster.
	awaits string
	// token is empty where the node's present one stays.
	token token
}

// situation is all that decides a node's membership.
type situation struct {
	host     *host
	isServer bool
	// servers are the inventory's, in order, and peers what those other than this host hold.
	servers []string
	peers   peers
	given   token
	// hasEndpoint means that the user named an address to join through.
	hasEndpoint bool
}

func decideJoin(s situation) (joinPlan, error) {
	members := s.peers.members()
	if err := s.checkOneCluster(members); err != nil {
		return joinPlan{}, err
	}
	m := joinPlan{through: s.peers.joinTarget(s.isServer)}
	var err error
	switch unknown := s.peers.unknown(); {
	case s.host.established():
		m.token, err = s.establishedToken(m.through)
	case m.through != nil:
		m.joins = true
		m.token, err = s.joinToken(m.through)
		if s.isServer && m.through.host.data.sqlite && !m.through.host.data.etcd {
			err = runner.Hint(fmt.Errorf("%s keeps the cluster in SQLite, which allows no second server", m.through.name),
				"add cluster-init: true to its configuration and restart it, which moves the data to etcd")
		}
	case len(unknown) > 0:
		err = runner.Hint(fmt.Errorf("cannot tell whether a cluster exists, because not every server could be asked: %s", s.peers.failures()),
			"make %s reachable; remove a server from the inventory only if it is gone for good", unknown.names())
	case len(s.servers) == 0:
		m.joins, m.token = true, s.given
		if !s.hasEndpoint || s.given == "" {
			err = runner.Hint(errors.New("the inventory has no server for this agent to join"),
				"fill the group servers, or set both api_endpoint and cluster_token")
		}
	case s.servers[0] != s.host.name:
		m.joins, m.awaits, m.token = true, s.servers[0], s.given
	case s.given.pin() != "":
		err = runner.Hint(errors.New("cluster_token belongs to an existing cluster, but no server of the inventory holds one"),
			"list that cluster's servers in the inventory; to bootstrap a new cluster, give a plain secret or none")
	default:
		// An interrupted run may have left a generated token, and it is kept.
		m.bootstraps, m.token = true, cmp.Or(s.given, token(token(s.host.settings.text("token")).password()), newToken())
	}
	return m, err
}

func (s situation) checkOneCluster(members peers) error {
	holders := map[string][]string{}
	for _, member := range members {
		holders[member.host.data.serverCA] = append(holders[member.host.data.serverCA], member.name)
	}
	if s.host.holdsCluster() {
		holders[s.host.data.serverCA] = append(holders[s.host.data.serverCA], s.host.name)
	}
	if len(holders) > 1 {
		groups := slices.SortedFunc(maps.Values(holders), slices.Compare)
		return runner.Hint(fmt.Errorf("the servers hold different clusters: the CA of %v differs from that of %v", groups[0], groups[1]),
			"remove %s from the servers of the cluster that you do not want, or take them out of the inventory", s.host.product.name())
	}
	if _, known := holders[s.host.data.agentCA]; !s.isServer && s.host.established() && s.host.data.agentCA != "" && !known &&
		len(s.servers) > 0 && (len(holders) > 0 || len(s.peers.unknown()) == 0) {
		return runner.Hint(errors.New("this agent belongs to a cluster that none of the inventory's servers holds"),
			"check the inventory; to move the agent, remove %s and %s from it first", s.host.product.name(), s.host.dataDir)
	}
	return nil
}

func wrongToken(holder string) error {
	return runner.Hint(fmt.Errorf("cluster_token is not the token of the cluster on %s", holder),
		"leave cluster_token out, or set it to the one in that server's data directory, in server/token")
}

// joinToken prefers the cluster's own form, which pins its CA, and gives an agent no more than it needs.
func (s situation) joinToken(through *peer) (token, error) {
	held := through.host.data
	switch {
	case !s.isServer && s.given.expiring():
		return s.given, nil
	case held.token == "":
		return "", runner.Hint(fmt.Errorf("%s has no token file in %s/server", through.name, through.host.dataDir), "start it once, which writes that file")
	case s.given != "" && !s.given.matches(held.token) && (s.isServer || !s.given.matches(held.agentToken)):
		return "", wrongToken(through.name)
	case s.isServer:
		return held.token, nil
	}
	return held.agentToken, nil
}

// establishedToken replaces a node's token only by a given one that the cluster has moved to.
func (s situation) establishedToken(through *peer) (token, error) {
	configured := token(s.host.settings.text("token"))
	switch {
	case s.given == "" || !s.isServer && (s.given.matches(configured) || s.given.expiring()):
		return "", nil
	case s.isServer && !s.given.matches(s.host.data.token):
		return "", wrongToken(s.host.name)
	case s.isServer && (configured == "" || configured.matches(s.given)):
		return "", nil
	case s.isServer:
		return s.given, nil
	case through == nil:
		return "", runner.Hint(errors.New("cluster_token differs from this agent's, and no server could be asked which is right"),
			"leave cluster_token out, or make a server of the inventory reachable")
	}
	wanted, err := s.joinToken(through)
	if configured.matches(through.host.data.token) || configured.matches(wanted) {
		wanted = ""
	}
	return wanted, err
}

// checkFreshName refuses a new node that the cluster would turn away because of a Node that is left over.
func checkFreshName(name, address string, isServer, hasPassword bool, nodes map[string]*corev1.Node) error {
	for _, registered := range slices.Sorted(maps.Keys(nodes)) {
		switch other := nodes[registered]; {
		case isServer && kubeapi.IsServer(other) && (other.Name == name || slices.Contains(kubeapi.InternalIPs(other), address)):
			return runner.Hint(fmt.Errorf("this host is blank, but the cluster still has the server %s, whose stale etcd member blocks a join", other.Name),
				"if that server was this host, run: kubectl delete node %s", other.Name)
		case other.Name == name && !hasPassword:
			return runner.Hint(fmt.Errorf("the cluster already has a Node %s, and would reject this host's new node password", name),
				"if that node was this host, run: kubectl delete node %s; otherwise set another node_name", name)
		}
	}
	return nil
}
