package status

import (
	"net/url"
	"slices"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/joining"
)

const etcdClientPort, etcdPeerPort = 2379, 2380

// probesOf lists the connections without which h cannot be a node. addressOf gives no Host if that is unknown.
func (s *survey) probesOf(h *host, addressOf func(server *host) cluster.Endpoint) (probes []joining.Probe) {
	add := func(target cluster.Endpoint, port int, ca string) {
		probe := joining.Probe{Address: target.HostPort(port), CA: ca}
		if target.Host == "" || slices.ContainsFunc(probes, func(p joining.Probe) bool { return p.Address == probe.Address }) {
			return
		}
		there := slices.DeleteFunc(slices.Clone(s.servers()), func(server *host) bool { return !server.isAt(target.Host) })
		if len(there) > 0 && !slices.ContainsFunc(there, (*host).serves) {
			if probe.Down = there[0].name; there[0] == h {
				return // its own API says nothing of the way to the cluster
			}
		}
		probes = append(probes, probe)
	}
	joinPort := h.spec.Distribution.Traits().JoinPort
	switch configured, err := url.Parse(h.JoinURL); {
	case h.Installed && err == nil:
		entry, _ := cluster.ParseEndpoint(configured.Host) // none, for a server that joins nothing
		add(entry, joinPort, s.holder.CA)
	case h.Installed:
	case h.endpoint.Host == "" || h.serverRole().Dedicated():
		add(addressOf(s.holder), joinPort, s.holder.CA)
	case joinPort == cluster.APIPort:
		add(h.endpoint, joinPort, s.holder.CA)
	default: // a port that the user gave is the API's
		add(cluster.Endpoint{Host: h.endpoint.Host}, joinPort, s.holder.CA)
	}
	if joinPort != cluster.APIPort && h != s.holder && s.api() != nil {
		add(addressOf(s.holder), cluster.APIPort, "")
	}
	member := slices.IndexFunc(s.servers(), func(other *host) bool {
		return other != h && other.Etcd.Member && other.serves() && other.sharesCluster(s.holder)
	})
	if h.role == cluster.Server && member >= 0 {
		address := addressOf(s.hosts[member])
		if add(address, etcdClientPort, ""); h.serverRole().RunsEtcd() {
			add(address, etcdPeerPort, "")
		}
	}
	return probes
}
