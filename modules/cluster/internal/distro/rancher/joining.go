package rancher

import (
	"cmp"
	"context"
	"strings"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/joining"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

// ReadHost is for runner status: what a host that is meant for role has of k3s or RKE2. It masks the host's secrets.
func ReadHost(ctx context.Context, h runner.Reader, d cluster.Distribution, role cluster.Role) (joining.Host, error) {
	o, err := observe(ctx, h, productOf(d), role, "")
	if err != nil {
		return joining.Host{}, err
	}
	seen := joining.Host{
		Installed: o.unit.Exists() && o.binary != "", Unit: o.unit, Started: o.started.version, OnDisk: o.onDisk,
		NodeName: o.settings.text("node-name"), DataDir: o.dataDir,
		SnapshotDir: cmp.Or(o.settings.text("etcd-snapshot-dir"), o.dataDir+"/server/db/snapshots"),
		Authority:   cmp.Or(o.data.serverCA, o.data.agentCA), HasCredentials: o.data.joined, Token: token(o.settings.text("token")).parts(),
		HoldsCluster: o.holdsCluster(), ServerToken: o.data.token.parts(), AgentToken: o.data.agentToken.parts(),
		HasEtcd: o.data.etcd, ServerRole: o.settings.serverRole(), WithoutNode: o.settings.text("disable-agent") == "true",
	}
	if !o.data.etcd { // a member ignores it
		seen.Server = o.settings.text("server")
	}
	if o.data.hasPassword {
		var file hostfs.Info
		file, err = hostfs.Read("/etc/rancher/node/password").Ask(ctx, h)
		seen.Password = strings.TrimSpace(file.Content)
		mask(h, seen.Password)
	}
	return seen, err
}

func (t token) parts() joining.Token {
	return joining.Token{Secret: t.password(), Pin: t.pin(), Bootstrap: t.expiring()}
}
