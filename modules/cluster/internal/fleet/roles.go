package fleet

import (
	"fmt"
)

// checkServerRoles refuses a division of etcd and the API that would make no cluster.
func (f *findings) checkServerRoles(all nodes) {
	servers := all.where(func(n *node) bool { return n.server })
	members := servers.where(func(n *node) bool { return n.ServerRole.RunsEtcd() })
	if count := len(members); count > 0 && count%2 == 0 {
		what := "servers"
		if count < len(servers) {
			what = "servers with etcd"
		}
		f.warn("%d %s survive no more failures than %d, because etcd needs a majority: use an odd number", count, what, count-1)
	}
	dedicated := all.where(func(n *node) bool { return n.ServerRole.Dedicated() })
	if dedicated == nil {
		return
	}
	if agents := dedicated.where(func(n *node) bool { return !n.server }); agents != nil {
		f.refuse("server_role is set for "+agents.String()+", outside the group servers", "set it only for servers")
	}
	if some := dedicated.where(func(n *node) bool { return !n.Distribution.Traits().HasServerRoles }); some != nil {
		f.refuse("server_role is set for "+some.String()+", but every "+string(some[0].Distribution)+" server runs both etcd and the API", "leave it out")
		return
	}
	switch {
	case servers == nil:
	case members == nil:
		f.refuse("no server runs etcd", "set server_role to etcd or all for one, three or five of them")
	case servers.where(func(n *node) bool { return n.ServerRole.RunsAPI() }) == nil:
		f.refuse("no server runs the API", "set server_role to control-plane or all for at least one")
	case members[0] != servers[0]:
		f.refuse(fmt.Sprintf("%s is the first server, but runs no etcd, so it can neither bootstrap a cluster nor lead an upgrade", servers[0].host),
			"list "+members[0].host+" first in the group servers")
	}
}
