package kubeadm

import (
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"
	"sync"
	"time"

	"example.com/runner/internal/diag"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/steps"
	"example.com/runner/modules/internal/units"
	"example.com/runner/runner"
)

// checkJoin refuses a join that would collide with what the cluster already has.
func (n *node) checkJoin(ctx context.Context, h runner.Reader) error {
	if n.have.interrupted() {
		_, err := kubeapi.Connect(ctx, h)
		return err
	}
	if endpoint := n.want.Cluster.Endpoint; endpoint == n.self.Endpoint().HostPort(cluster.APIPort) {
		return runner.Hint(fmt.Errorf("the cluster's endpoint %s is this host, which no longer has its API", endpoint),
			"restore the host from a backup; only a cluster founded with api_vip or api_endpoint outlives its first server")
	}
	api, err := kubeapi.Connect(ctx, h)
	if err != nil {
		return err
	}
	if n.isServer() {
		if err := n.checkEtcdMembers(ctx, h); err != nil {
			return err
		}
	}
	nodes, err := api.Nodes(ctx, n.self.Name)
	if err != nil {
		return kubeapi.Explain(err, "list the nodes")
	}
	if namesake := nodes[n.self.Name]; namesake != nil && kubeapi.NodeReady(namesake) {
		return runner.Hint(fmt.Errorf("the cluster already has a Ready node named %s", n.self.Name),
			"set another node_name; or, if this host was rebuilt, run kubectl delete node %s", n.self.Name)
	}
	return nil
}

// probeEndpoint dials from the joining host, since kubeadm would try for minutes and then say little.
func (n *node) probeEndpoint(ctx context.Context, h runner.Writer) error {
	endpoint := n.want.Cluster.Endpoint
	err := runner.Until(ctx, min(n.args.Timeout, time.Minute), "the API at "+endpoint, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		conn, err := h.Dial(ctx, "tcp", endpoint)
		if err == nil {
			return conn.Close()
		}
		if strings.Contains(diag.HintOf(err), "AllowTcpForwarding") {
			h.Warn("whether this host reaches %s is unchecked: %v", endpoint, err)
			return nil
		}
		return err
	})
	if err != nil {
		return runner.Hint(fmt.Errorf("%s cannot join: %w", h.Name(), err), "check api_endpoint or api_vip, and the routes and firewalls from this host to that port")
	}
	return runner.ErrUnchanged
}

func (n *node) join(ctx context.Context, h runner.Writer) error {
	if n.isServer() { // etcd takes one new member at a time
		turn, err := runner.Shared(ctx, h.Reader, "kubeadm server join", func() (*sync.Mutex, error) { return &sync.Mutex{}, nil })
		if err != nil {
			return err
		}
		turn.Lock()
		defer turn.Unlock()
	}
	api, err := n.awaitAPI(ctx, h.Reader)
	if err != nil {
		return err
	}
	if err := n.publishOptions(ctx, api); err != nil {
		return err
	}
	token := n.newToken(h.Reader)
	if err = token.create(ctx, api); err == nil {
		err = n.joinWith(ctx, h, token)
	}
	if err := errors.Join(err, n.removeTokens(ctx, api)); err != nil {
		return err
	}
	return n.finish(ctx, h, api)
}

func (n *node) joinWith(ctx context.Context, h runner.Writer, token *joinToken) error {
	caHash, err := publicKeyHash(n.origin.source.ca)
	if err != nil {
		return diag.About(n.origin.source.host, err)
	}
	config, err := n.joinDocument(token, caHash)
	if err != nil {
		return err
	}
	failed := func(err error) error { return fmt.Errorf("join the cluster at %s: %w", n.want.Cluster.Endpoint, err) }
	err = n.begin(ctx, h, func() error {
		if n.isServer() {
			if err := n.copySharedKeys(ctx, h); err != nil {
				return err
			}
		}
		return withPreflightHint(n.runKubeadm(ctx, h, config, "join", "phase", "preflight"))
	})
	if err != nil {
		return failed(err)
	}
	skipped, err := n.resumeKubelet(ctx, h)
	if err != nil {
		return err
	}
	if err := n.runKubeadm(ctx, h, config, "join", "--skip-phases", skipped); err != nil {
		return runner.Hint(units.WithJournal(ctx, h.Reader, kubelet, failed(err)), "running this again goes on from here")
	}
	return nil
}

var clientCertificate = regexp.MustCompile(`(?m)^ *client-certificate: (/.*)$`)

// resumeKubelet returns the phases to skip. A kubelet that has its credentials is only restarted,
// because kubeadm would take its Ready node for another host of the same name.
func (n *node) resumeKubelet(ctx context.Context, h runner.Writer) (skipped string, err error) {
	credentials, err := hostfs.Read("/etc/kubernetes/kubelet.conf").Ask(ctx, h.Reader)
	// The kubelet writes that file before it has the certificate that the file names.
	if named := clientCertificate.FindStringSubmatch(credentials.Content); err == nil && named != nil {
		credentials, err = hostfs.Stat(named[1]).Ask(ctx, h.Reader)
	}
	if err != nil || !credentials.Exists() {
		return "preflight", err
	}
	return "preflight,kubelet-start", steps.Apply(ctx, h, units.Restart(kubelet))
}

// copySharedKeys takes them from server to server over SSH, so that they are never stored in the cluster.
func (n *node) copySharedKeys(ctx context.Context, h runner.Writer) error {
	source, err := h.Reader.Peer(n.origin.source.host)
	if err != nil {
		return err
	}
	var queries []hostfs.Query
	for _, name := range []string{"ca.crt", "ca.key", "sa.key", "sa.pub", "front-proxy-ca.crt", "front-proxy-ca.key", "etcd/ca.crt", "etcd/ca.key"} {
		queries = append(queries, hostfs.Read(path.Join(pkiDir, name)))
	}
	infos, err := hostfs.Inspect(ctx, source, queries...)
	if err != nil {
		return diag.About(source.Name(), err)
	}
	var files []hostfs.Want
	for i, info := range infos {
		switch file := queries[i].Path; {
		case !info.Exists(): // as with an external etcd; kubeadm's checks say whether it is needed
		case path.Ext(file) == ".crt":
			files = append(files, hostfs.TextFile(file, info.Content, "0644"))
		default:
			files = append(files, hostfs.SecretFile(file, info.Content))
		}
	}
	return hostfs.Put(ctx, h, files...)
}
