package rancher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/internal/lists"
	"example.com/runner/runner"
)

const etcdOffKey = "disable-etcd"

var apiOffKeys = []string{"disable-apiserver", "disable-controller-manager", "disable-scheduler"}

// serverRole is what a server runs with these settings, whoever wrote them.
func (s settings) serverRole() cluster.ServerRole {
	switch {
	case s.on(apiOffKeys[0]):
		return cluster.EtcdOnly
	case s.on(etcdOffKey):
		return cluster.ControlPlaneOnly
	}
	return cluster.WholeServer
}

func (a args) validateServerRole() error {
	if a.ServerRole.Dedicated() && !a.isServer() {
		return runner.Hint(fmt.Errorf("server_role is %s for an agent", a.ServerRole), "set it only for servers")
	}
	for _, key := range append([]string{etcdOffKey}, apiOffKeys...) {
		if _, set := a.ServerConfig.Get(key); set && a.ServerRole != "" {
			return runner.Hint(fmt.Errorf("server_config sets %s, which server_role decides", key), "leave it out of server_config")
		}
	}
	return nil
}

func (a args) askForServerRole(w *desiredSettings) {
	if a.ServerRole == "" {
		return
	}
	for _, key := range apiOffKeys {
		w.set(key, strconv.FormatBool(!a.ServerRole.RunsAPI()))
	}
	if !a.ServerRole.RunsEtcd() {
		w.set(etcdOffKey, "true")
	}
}

// gainsEtcd reports whether the server joined without etcd, and is to run it. Our file then
// says so for good, which tells it from a server that has lost its data.
func (n *node) gainsEtcd(kept settings) bool {
	return n.host.established() && n.ServerRole.RunsEtcd() &&
		(kept.text(etcdOffKey) != "" || n.ServerRole != "" && n.host.settings.on(etcdOffKey))
}

// awaitsOwnEtcd holds between that change of our file and the restart.
func (o *host) awaitsOwnEtcd() bool {
	return o.settings.text(etcdOffKey) == "false" && o.settings[etcdOffKey].source == o.ownConfig().name && o.unit.Running()
}

// checkServerRole allows a server to gain a part, as upstream does, and never to lose one.
func checkServerRole(o *host, asked cluster.ServerRole, m joinPlan, next settings) error {
	has := o.settings.serverRole()
	switch {
	case !asked.Dedicated():
		return nil
	case next.text("datastore-endpoint") != "":
		return runner.Hint(fmt.Errorf("server_role is %s, but the cluster keeps its data outside the servers' etcd", asked), "leave server_role out")
	case m.bootstraps && !asked.RunsEtcd():
		return runner.Hint(errors.New("a server without etcd cannot bootstrap a cluster"), "list a server with etcd first in the group servers")
	case o.established() && has != asked:
		return runner.Hint(fmt.Errorf("server_role is %s, but this server has the role %s, and a server cannot give up a part in place", asked, has),
			"set server_role to %s; or remove the server with remove-node.yaml, and join it again", has)
	}
	return nil
}

// role is what the host has, or else what the inventory says.
func (s peer) role() cluster.ServerRole {
	if s.host == nil {
		return s.declared
	}
	return s.host.settings.serverRole()
}

func (all peers) withAPI() peers {
	return lists.Where(all, func(s peer) bool { return s.role().RunsAPI() })
}

func (all peers) withEtcd() peers {
	return lists.Where(all, func(s peer) bool { return s.role().RunsEtcd() })
}

// joinTarget is the member to join through: one that runs, and if possible has what the newcomer needs first.
func (all peers) joinTarget(forServer bool) *peer {
	fitting := all.withAPI()
	if forServer {
		fitting = all.withEtcd()
	}
	if candidates := slices.Concat(fitting.serving(), all.serving(), fitting.members(), all.members()); len(candidates) > 0 {
		return &candidates[0]
	}
	return nil
}

// lacksAPI reports whether only servers with etcd alone have joined so far.
func (all peers) lacksAPI() bool {
	return len(all.members()) > 0 && len(all.members().withAPI())+len(all.unknown().withAPI()) == 0
}

// bypassesEndpoint reports whether a server must name an etcd member itself. The endpoint leads to
// an API server, which may be yet to come, or be waiting for this very server after an outage.
func (n *node) bypassesEndpoint() bool {
	return n.isServer() && (n.ServerRole.Dedicated() || n.peers.lacksAPI())
}

// lostJoinTarget reports whether a dedicated server, which asks its join address at every start,
// names a host that has left the cluster.
func (n *node) lostJoinTarget(ctx context.Context) bool {
	own := merge(nil, n.host.ownConfig()).text("server")
	members := n.peers.members().withEtcd()
	if !n.ServerRole.Dedicated() || own == "" || len(members) == 0 || len(n.peers.unknown()) > 0 {
		return false
	}
	return !slices.ContainsFunc(members, func(s peer) bool {
		url, err := n.urlOf(ctx, s.name, s.host)
		return err != nil || url == own
	})
}

// urlOf is a server's own address to join through. seen may be nil.
func (n *node) urlOf(ctx context.Context, name string, seen *host) (string, error) {
	if seen != nil && seen.settings.text("node-ip") != "" {
		return n.product.joinURL(cluster.Endpoint{Host: seen.settings.items("node-ip")[0]}), nil
	}
	server, err := cluster.PeerNode(ctx, n.h, name)
	if err != nil {
		return "", fmt.Errorf("find the address of %s: %w", name, err)
	}
	return n.product.joinURL(server.Endpoint()), nil
}

func (n *node) warnOfUndeclaredRole() {
	if role := n.next.serverRole(); n.isServer() && role != cmp.Or(n.ServerRole, cluster.WholeServer) {
		n.h.Warn("this server is configured to run %s only; set server_role to %s, which the other tasks go by", role, role)
	}
}
