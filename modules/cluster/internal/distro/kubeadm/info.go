package kubeadm

import (
	"cmp"
	"fmt"
	"strings"

	"example.com/runner/modules/cluster/internal/certs"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/internal/units"
	"example.com/runner/runner"
)

const tokenIDLength = 6

// Info implements cluster.Node.
func (m observed) Info() cluster.Info {
	info := cluster.Info{
		Installation: m.installation, Foreign: m.other.Distribution, Installed: m.started, Unfinished: m.interrupted(), Unit: m.unit, BinaryVersion: m.binaryVersion.Text(),
		RegisteredName: certs.RegisteredName(m.files.Text("certificate")), DataDir: traits.DataDir, SnapshotDir: snapshotDir,
		CertificateFiles: []string{pkiDir + "/*.crt", pkiDir + "/etcd/*.crt", configDir + "/*.conf", kubeletCertificate},
		CA:               m.ca, OwnerCA: m.ca, HoldsCluster: m.files.Has("admin"), Defect: m.badRecord,
		API: cluster.API{Runs: m.files.Has("api"), URL: kubeapi.LocalURL(m.files.Text("scheduler")), Client: cluster.CredentialsIn(pkiDir, "ca.crt", "apiserver-kubelet-client")},
	}
	if m.files.Has("etcd") {
		var err error
		if info.Etcd, err = parseEtcdManifest(m.files.Text("etcd")); err != nil {
			info.Etcd.Unreadable = runner.Hint(fmt.Errorf("cannot tell from %s where etcd keeps its data: %w", etcdManifest, err), "correct that file")
		}
		info.Etcd.Member = true
	}
	info.Etcd.Endpoint, info.Etcd.Client = cmp.Or(info.Etcd.Endpoint, cluster.LocalEtcd), cluster.CredentialsIn(pkiDir, "etcd/ca.crt", "etcd/healthcheck-client")
	if m.record != nil {
		info.NodeName, info.JoinURL = m.record.NodeName, "https://"+m.record.Cluster.Endpoint
		info.FixedEndpoint, _ = cluster.ParseEndpoint(m.record.Cluster.Endpoint) // it was checked before it was recorded
	}
	// The kubelet's own file comes last, and wins.
	for _, file := range m.files["kubeconfig"] {
		info.Defect = cmp.Or(info.Defect, m.addKubeconfig(&info, file))
	}
	return info
}

func (m observed) addKubeconfig(info *cluster.Info, file units.File) error {
	if strings.TrimSpace(file.Content) == "" {
		return nil
	}
	target, user := kubeapi.CurrentContext(file.Content)
	if target == nil || user == nil {
		return runner.Hint(fmt.Errorf("%s is not a kubeconfig with a current context", file.Path), "restore it, or reset the host")
	}
	if info.JoinURL = target.Server; !info.HoldsCluster {
		info.CA = cmp.Or(string(target.CertificateAuthorityData), info.CA)
	}
	if strings.IndexByte(user.Token, '.') == tokenIDLength {
		info.Token = cluster.Token{Secret: user.Token, Bootstrap: true}
	}
	if info.HasCredentials = len(user.ClientCertificateData) > 0; user.ClientCertificate != "" {
		info.HasCredentials = m.files.Has("credentials")
	}
	return nil
}
