package kubeadm

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/joining"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/units"
	"example.com/runner/runner"
)

// ReadHost is for runner status: what a host has of kubeadm. It masks the host's secrets.
func ReadHost(ctx context.Context, h runner.Reader) (joining.Host, error) {
	m, err := readMembership(ctx, h)
	if err != nil {
		return joining.Host{}, err
	}
	layout := cluster.Kubeadm.Layout()
	seen := joining.Host{Installed: m.started, Unfinished: m.interrupted(), OnDisk: m.version, DataDir: layout.DataDir, Authority: m.ca}
	if seen.Unit, err = units.Read(ctx, h, kubelet); err != nil {
		return seen, err
	}
	if m.record != nil {
		seen.NodeName, seen.Server = m.record.NodeName, "https://"+m.record.Cluster.Endpoint
	}
	files, err := hostfs.Inspect(ctx, h, hostfs.Read(layout.ConfigDir+"/bootstrap-kubelet.conf"), hostfs.Read(layout.ConfigDir+"/kubelet.conf"),
		hostfs.Stat(layout.AdminKubeconfig), hostfs.Stat(layout.ConfigDir+"/manifests/etcd.yaml"))
	if err != nil {
		return seen, err
	}
	seen.HoldsCluster, seen.HasEtcd = files[2].Exists(), files[3].Exists()
	// The kubelet's own file comes last, and wins.
	for _, file := range files[:2] {
		if strings.TrimSpace(file.Content) == "" {
			continue
		}
		target, user := currentContext(file.Content)
		if target == nil || user == nil {
			return seen, runner.Hint(fmt.Errorf("%s is not a kubeconfig with a current context", file.Path), "restore it, or reset the host")
		}
		if seen.Server = target.Server; !seen.HoldsCluster {
			seen.Authority = cmp.Or(string(target.CertificateAuthorityData), seen.Authority)
		}
		if id, secret, shaped := strings.Cut(user.Token, "."); shaped && len(id) == 6 {
			h.Secret(secret)
			seen.Token = joining.Token{Secret: user.Token, Bootstrap: true}
		}
		if seen.HasCredentials = len(user.ClientCertificateData) > 0; user.ClientCertificate != "" {
			certificate, err := hostfs.Stat(user.ClientCertificate).Ask(ctx, h)
			if err != nil {
				return seen, err
			}
			seen.HasCredentials = certificate.Exists()
		}
	}
	return seen, nil
}

// currentContext drops the parser's error, which may quote a key.
func currentContext(text string) (*clientcmdapi.Cluster, *clientcmdapi.AuthInfo) {
	config, err := clientcmd.Load([]byte(text))
	if err != nil || config.Contexts[config.CurrentContext] == nil {
		return nil, nil
	}
	current := config.Contexts[config.CurrentContext]
	return config.Clusters[current.Cluster], config.AuthInfos[current.AuthInfo]
}
