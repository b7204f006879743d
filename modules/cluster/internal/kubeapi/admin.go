package kubeapi

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"example.com/runner/internal/diag"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/runner"
)

// CertificateName is in every API server's certificate, whatever its addresses are.
const CertificateName = "kubernetes"

// Admin is how to reach one server's API as its administrator.
type Admin struct {
	Distribution cluster.DistributionName
	// Endpoint is the server's own address, with the API's port.
	Endpoint cluster.Endpoint
	CA       []byte
	User     *clientcmdapi.AuthInfo
}

// Servers lists the servers that run the API, as root. Without any it is the task's own host,
// unless that is the operator's machine.
func Servers(ctx context.Context, h runner.Reader) ([]runner.Reader, error) {
	if servers := cluster.RootPeers(h, cluster.APIServers(h)); len(servers) > 0 {
		return servers, nil
	}
	if _, port, err := h.Endpoint(ctx); err != nil {
		return nil, err
	} else if port == 0 {
		return nil, runner.Hint(errors.New("the inventory has no servers to reach Kubernetes through"),
			"put the control plane's hosts in the group %q, or give the kubeconfig argument", cluster.Servers)
	}
	return []runner.Reader{h.AsRoot()}, nil
}

// ReadAdmin reads a server's credentials and masks them. A blank host gives ErrNoCluster.
func ReadAdmin(ctx context.Context, server runner.Reader) (admin Admin, err error) {
	defer func() { err = diag.About(server.Name(), err) }()
	commands := []runner.Command{cluster.DetectCommand()}
	for _, d := range cluster.Distributions() {
		commands = append(commands, runner.Command{Script: `if [ -e "$1" ]; then cat "$1"; fi`, Args: []string{d.Traits().AdminKubeconfig}})
	}
	results, err := server.ReadAll(ctx, commands...)
	if err != nil {
		return Admin{}, err
	}
	installed, err := cluster.ParseDetected(results[0])
	if err != nil {
		return Admin{}, err
	}
	text := ""
	for i, d := range cluster.Distributions() {
		result := results[i+1]
		if result.Exit != 0 {
			return Admin{}, fmt.Errorf("read %s: %s", d.Traits().AdminKubeconfig, strings.TrimSpace(result.Stderr))
		}
		// A file that another distribution left behind loses to the one that runs.
		if in, _ := installed.Of(d); result.Stdout != "" && (text == "" || in.Active) {
			admin.Distribution, text = d, result.Stdout
		}
	}
	if text == "" {
		return Admin{}, ErrNoCluster
	}
	if err := admin.parse(server, text); err != nil {
		return Admin{}, fmt.Errorf("%s: %w", admin.Distribution.Traits().AdminKubeconfig, err)
	}
	node, err := cluster.PeerNode(ctx, server, server.Name())
	if err != nil {
		return Admin{}, err
	}
	admin.Endpoint.Host = node.Address().String()
	return admin, nil
}

// parse takes only embedded credentials: a host's file must not make us read files or run programs here.
func (a *Admin) parse(h runner.Reader, text string) error {
	target, user := CurrentContext(text)
	if target == nil || user == nil {
		return errors.New("it is not a kubeconfig with a current context")
	}
	maskCredentials(h, user)
	if len(target.CertificateAuthorityData) == 0 || len(user.ClientKeyData) == 0 && user.Token == "" {
		return errors.New("it does not embed its certificate authority and credentials")
	}
	a.CA = target.CertificateAuthorityData
	a.User = &clientcmdapi.AuthInfo{ClientCertificateData: user.ClientCertificateData, ClientKeyData: user.ClientKeyData, Token: user.Token}
	// The port is this server's own only beside a loopback address; otherwise it may be a balancer's.
	a.Endpoint.Port = cluster.APIPort
	if named, err := cluster.ParseEndpoint(target.Server); err == nil && named.Port != 0 {
		if address, err := netip.ParseAddr(named.Host); err == nil && address.IsLoopback() {
			a.Endpoint.Port = named.Port
		}
	}
	return nil
}

// CurrentContext is nil for what a kubeconfig lacks. It drops the parser's error, which may quote a key.
func CurrentContext(kubeconfig string) (*clientcmdapi.Cluster, *clientcmdapi.AuthInfo) {
	config, err := clientcmd.Load([]byte(kubeconfig))
	if err != nil || config.Contexts[config.CurrentContext] == nil {
		return nil, nil
	}
	current := config.Contexts[config.CurrentContext]
	return config.Clusters[current.Cluster], config.AuthInfos[current.AuthInfo]
}

func maskCredentials(h runner.Reader, users ...*clientcmdapi.AuthInfo) {
	for _, user := range users {
		h.Secret(user.Token, user.Password, string(user.ClientKeyData), base64.StdEncoding.EncodeToString(user.ClientKeyData))
	}
}

// LocalURL is the one in a kubeconfig of one of the server's own components, or else the usual one.
func LocalURL(kubeconfig string) string {
	target, _ := CurrentContext(kubeconfig)
	return cmp.Or(target, &clientcmdapi.Cluster{Server: fmt.Sprint("https://127.0.0.1:", cluster.APIPort)}).Server
}
