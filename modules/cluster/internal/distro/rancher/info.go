package rancher

import (
	"cmp"
	"context"
	"fmt"
	"path"

	"example.com/runner/modules/cluster/internal/certs"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/distro/filedump"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/runner"
)

// Observe implements cluster.Distribution.
func (p product) Observe(ctx context.Context, h runner.Reader, role cluster.Role) (cluster.Node, error) {
	o, err := readHost(ctx, h, p, role, "")
	if err == nil && o.role == "" && role != cluster.Agent && o.installation().Role == cluster.Agent {
		o, err = readHost(ctx, h, p, cluster.Agent, "") // only its data has shown which unit is the node's
	}
	return o, err
}

func (o *host) serverFile(name string) string { return path.Join(o.dataDir, "server", name) }

// Info implements cluster.Node.
func (o *host) Info() cluster.Info {
	foreign, _ := o.found.Node(o.product.Name())
	info := cluster.Info{
		Installation: o.installation(), Foreign: foreign.Distribution, Installed: o.unit.Exists() && o.binary != "", Unit: o.unit,
		StartedVersion: o.startedVersion().Text(), BinaryVersion: o.onDisk.Text(),
		NodeName: o.settings.text("node-name"), RegisteredName: certs.RegisteredName(o.data.kubeletCert),
		ServerRole: o.settings.serverRole(), WithoutNode: o.settings.on("disable-agent"),
		DataDir: o.dataDir, SnapshotDir: cmp.Or(o.settings.text("etcd-snapshot-dir"), o.serverFile("db/snapshots")),
		CA: cmp.Or(o.data.serverCA, o.data.agentCA), OwnerCA: o.data.serverCA,
		HoldsCluster: o.holdsCluster(), SQLite: o.data.sqlite && !o.data.etcd,
		Unreadable: o.unreadable, Defect: o.defect,
	}
	if info.Role == cluster.Agent {
		info.OwnerCA = o.data.agentCA
	}
	if info.Unreadable == nil && (!path.IsAbs(o.dataDir) || o.dataDir == "/") {
		info.Unreadable = runner.Hint(fmt.Errorf("the data-dir of %s is no absolute path of a folder of its own", o.unit.Name), "correct it in config.yaml")
	}
	for _, folder := range []string{"server/tls", "server/tls/etcd", "server/tls/kube-*", "agent"} {
		info.CertificateFiles = append(info.CertificateFiles, filedump.Literal(o.dataDir)+"/"+folder+"/*.crt")
	}
	info.Etcd = cluster.Etcd{Member: o.data.etcd, Endpoint: cluster.LocalEtcd, DataDir: o.serverFile("db/etcd"),
		Client: cluster.CredentialsIn(o.serverFile("tls"), "etcd/server-ca.crt", "etcd/client")}
	info.API = cluster.API{Runs: o.data.hasAdminKey && info.ServerRole.RunsAPI(), URL: kubeapi.LocalURL(o.data.localKubeconfig),
		Client: cluster.CredentialsIn(o.serverFile("tls"), "server-ca.crt", "client-admin")}
	info.Join = cluster.Join{HasCredentials: o.data.joined, Token: token(o.settings.text("token")).parts(), Password: o.data.password,
		ServerToken: o.data.token.parts(), AgentToken: o.data.agentToken.parts(), TokenFile: o.serverFile("token")}
	if !o.data.etcd { // a member ignores it
		info.JoinURL = o.settings.text("server")
	}
	return info
}

// installation also goes by the data, since RKE2 ships the units of both roles, and they tell nothing once they are disabled.
func (o *host) installation() cluster.Installation {
	in, found := o.found.Of(o.product.Name())
	in.Distribution = o.product.Name()
	switch {
	case !found || in.Role != "" || !o.product.packaged:
	case o.data.serverCA != "":
		in.Role = cluster.Server
	case o.data.joined:
		in.Role = cluster.Agent
	}
	return in
}
