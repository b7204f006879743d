package backup

import (
	"cmp"
	"fmt"
	"slices"
)

// Identity is how an inventory tells its cluster from others. Blank hosts say nothing, and a copy has the original's keys.
type Identity struct {
	// Name is cluster_name, and Context is kubeconfig_context.
	Name    string `json:"name,omitempty"`
	Context string `json:"context,omitempty"`
	// Servers are where SSH reaches them, as host:port.
	Servers []string `json:"servers"`
	// Endpoint is the host of api_endpoint, or else api_vip.
	Endpoint string `json:"endpoint,omitempty"`
}

// Target is what a restore would overwrite.
type Target struct {
	Identity
	// HoldsCA means that a host has the archive's CA.
	HoldsCA bool
	// HasMember means that a server has the address of one of the snapshot's etcd members.
	HasMember bool
}

// Source is what an operator calls the archive's cluster.
func (m Manifest) Source() string { return cmp.Or(m.Cluster.Name, m.Cluster.Context, m.Server) }

// CheckBelongs is nil only if something shows that the archive is the target's own.
func (m Manifest) CheckBelongs(t Target) error {
	own := m.Cluster
	sharesServer := slices.ContainsFunc(own.Servers, func(server string) bool { return slices.Contains(t.Servers, server) })
	switch {
	case m.Format == 1 && (t.HoldsCA || t.HasMember):
		return nil
	case m.Format == 1:
		return fmt.Errorf("the archive was made on %s, and no host of this inventory has its CA or one of its servers' addresses", m.Server)
	case own.Context != "" && t.Context != "" && own.Context != t.Context:
		return fmt.Errorf("the archive is of the cluster with the kubeconfig_context %s, and this inventory's is %s", own.Context, t.Context)
	case own.Name != "" && own.Name != t.Name:
		return fmt.Errorf("the archive is of the cluster %s, and this inventory's cluster_name is %s", own.Name, cmp.Or(t.Name, "not set"))
	case t.HoldsCA && (own.Name != "" || sharesServer):
		return nil
	// Two inventories may share a name, so blank hosts must also be where the archive's cluster was.
	case !sharesServer:
		return fmt.Errorf("the archive is of a cluster whose servers %v are not in this inventory", own.Servers)
	case own.Name != t.Name:
		return fmt.Errorf("the archive is of a cluster without a cluster_name, and this inventory's is %s", t.Name)
	case own.Endpoint != t.Endpoint:
		return fmt.Errorf("the archive is of a cluster whose api_endpoint or api_vip is %s, and this inventory's is %s",
			cmp.Or(own.Endpoint, "not set"), cmp.Or(t.Endpoint, "not set"))
	}
	return nil
}
