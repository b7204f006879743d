package nodes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/ports"
	"example.com/runner/runner"
)

type kubeconfigArgs struct {
	cluster.KubeconfigSpec
	APIEndpoint string `var:"api_endpoint"`
	APIVIP      string `var:"api_vip"`
}

type kubeconfigValues struct {
	Path    string `yaml:"path"`
	Context string `yaml:"context"`
	Server  string `yaml:"server"`
}

func (a kubeconfigArgs) Validate() error {
	_, err := cluster.APIEndpoint(a.APIEndpoint, a.APIVIP)
	return err
}

// access is one way into the cluster.
type access struct {
	kubeapi.Admin
	endpoint cluster.Endpoint
	// tlsName is set for an address that the server's certificate may lack.
	tlsName string
}

func (a access) url() string { return a.endpoint.URL(cluster.APIPort) }

func (a access) try(ctx context.Context) error {
	return ports.Try(ctx, new(net.Dialer).DialContext, a.endpoint.HostPort(cluster.APIPort), 3*time.Second)
}

func planKubeconfig(ctx context.Context, h runner.Reader, a kubeconfigArgs) (runner.Plan, error) {
	file, err := readKubeconfigFile(h.PlaybookPath(a.Path))
	if err != nil {
		return runner.Plan{}, err
	}
	chosen, err := a.choose(ctx, h, file)
	port := cmp.Or(chosen.Endpoint.Port, cluster.APIPort)
	e := entry{name: a.Context, merge: a.Merge, isAt: func(hostPort string) bool { return a.isClusterAddress(ctx, h, hostPort, port) }}
	if errors.Is(err, kubeapi.ErrNoCluster) { // so that preflight refuses, and not the end of the install
		spec, unread := cluster.SpecOf(h, "distribution")
		e.name = cmp.Or(e.name, string(spec.Distribution))
		err = cmp.Or(unread, file.checkRoom(e), err)
	}
	if err != nil {
		return kubeapi.Defer(err)
	}
	e.name, e.user = cmp.Or(e.name, string(chosen.Distribution)), chosen.User
	e.cluster = &clientcmdapi.Cluster{Server: chosen.url(), TLSServerName: chosen.tlsName, CertificateAuthorityData: chosen.CA}
	changes, err := file.save(e)
	return runner.Plan{Changes: changes, Values: kubeconfigValues{file.path, e.name, chosen.url()}}, err
}

// isClusterAddress knows each address that choose could have saved. One that cannot be read is not known to be the cluster's.
func (a kubeconfigArgs) isClusterAddress(ctx context.Context, h runner.Reader, hostPort string, apiPort int) bool {
	is := func(text string) bool {
		endpoint, err := cluster.ParseEndpoint(text)
		return err == nil && endpoint.HostPort(apiPort) == hostPort
	}
	servers, _ := kubeapi.Servers(ctx, h)
	return is(a.APIEndpoint) || is(a.APIVIP) || slices.ContainsFunc(servers, func(server runner.Reader) bool {
		if address, port, err := server.Endpoint(ctx); err == nil && port != 0 && is(address) {
			return true
		}
		node, err := cluster.PeerNode(ctx, h, server.Name())
		return err == nil && is(node.Address().String())
	})
}

// choose takes the first server that has credentials and an address which works from here.
func (a kubeconfigArgs) choose(ctx context.Context, h runner.Reader, file kubeconfigFile) (access, error) {
	servers, err := kubeapi.Servers(ctx, h)
	if err != nil {
		return access{}, err
	}
	var unreached []access
	var failures []error
	for _, server := range servers {
		admin, err := kubeapi.ReadAdmin(ctx, server)
		if err != nil {
			failures = append(failures, err)
			continue
		}
		if given := cmp.Or(a.APIEndpoint, a.APIVIP); given != "" {
			endpoint, err := cluster.ParseEndpoint(given)
			endpoint.Port = cmp.Or(endpoint.Port, admin.Endpoint.Port)
			return access{Admin: admin, endpoint: endpoint}, err
		}
		ways := waysTo(ctx, server, admin)
		// The saved address stays, so that the file does not follow the operator's network around.
		if i := slices.IndexFunc(ways, func(way access) bool { return file.pointsAt(way.url()) }); i >= 0 {
			return ways[i], nil
		}
		if i := slices.IndexFunc(ways, func(way access) bool { return way.try(ctx) == nil }); i >= 0 {
			return ways[i], nil
		}
		unreached = append(unreached, ways...)
	}
	if len(unreached) > 0 {
		h.Warn("this machine reaches no server's API, so the kubeconfig points at %s; set api_endpoint to an address that it can reach", unreached[0].url())
		return unreached[0], nil
	}
	if unknown := slices.DeleteFunc(failures, kubeapi.Awaited); len(unknown) > 0 {
		return access{}, fmt.Errorf("read the kubeconfig: %w", errors.Join(unknown...))
	}
	return access{}, runner.Hint(kubeapi.ErrNoCluster, "install the servers first")
}

// waysTo lists the server's own address, and then the one that SSH uses, which may be a public one in front of it.
func waysTo(ctx context.Context, server runner.Reader, admin kubeapi.Admin) []access {
	ways := []access{{Admin: admin, endpoint: admin.Endpoint}}
	host, port, err := server.Endpoint(ctx)
	if err != nil || port == 0 {
		return ways
	}
	if ssh, err := cluster.ParseEndpoint(host); err == nil && ssh.Host != admin.Endpoint.Host {
		ways = append(ways, access{admin, cluster.Endpoint{Host: ssh.Host, Port: admin.Endpoint.Port}, kubeapi.CertificateName})
	}
	return ways
}
