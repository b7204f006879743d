package cluster

import (
	"fmt"
	"slices"

	"example.com/runner/runner"
)

// ServerRole is the part of the control plane that a server runs. The empty one runs all of it.
type ServerRole string

// The values of server_role.
const (
	WholeServer      ServerRole = "all"
	EtcdOnly         ServerRole = "etcd"
	ControlPlaneOnly ServerRole = "control-plane"
)

// RunsEtcd reports whether such a server keeps the cluster's data.
func (r ServerRole) RunsEtcd() bool { return r != ControlPlaneOnly }

// RunsAPI reports whether such a server has an API server, a controller manager and a scheduler.
func (r ServerRole) RunsAPI() bool { return r != EtcdOnly }

// Dedicated reports whether such a server lacks a part.
func (r ServerRole) Dedicated() bool { return !r.RunsEtcd() || !r.RunsAPI() }

// RefuseRestore is the error for a first server that has this dedicated role.
func (r ServerRole) RefuseRestore() error {
	return runner.Hint(fmt.Errorf("a restore starts on a server with both etcd and the API, and the first has the role %s", r),
		"list such a server first, or set server_role to all for this one, which then keeps that role")
}

// ServerRoleOf is the inventory's server_role for any host. It contacts none. A value that
// cannot be read counts as unset here, and is refused in preflight.
func ServerRoleOf(h runner.Reader, host string) ServerRole {
	spec, _ := PeerSpec(h, host, "server_role")
	return spec.ServerRole
}

// APIServers lists the group servers without those that run only etcd.
func APIServers(h runner.Reader) []string {
	return slices.DeleteFunc(h.Group(Servers), func(host string) bool { return !ServerRoleOf(h, host).RunsAPI() })
}

// HasDedicatedServers reports whether the inventory splits etcd from the API anywhere.
func HasDedicatedServers(h runner.Reader) bool {
	return slices.ContainsFunc(h.Group(Servers), func(host string) bool { return ServerRoleOf(h, host).Dedicated() })
}
