package kubeadm

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"sync"

	"example.com/runner/internal/diag"
	"example.com/runner/modules/cluster/internal/certs"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/etcd"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/quorum"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/lists"
	"example.com/runner/modules/internal/steps"
	"example.com/runner/modules/internal/units"
	"example.com/runner/runner"
)

// checkJoin refuses a join that would collide with what the cluster already has.
func (n *node) checkJoin(ctx context.Context, h runner.Reader) error {
	if endpoint := n.want.Cluster.Endpoint; !n.have.interrupted() && endpoint == n.self.Endpoint().HostPort(cluster.APIPort) {
		return runner.Hint(fmt.Errorf("the cluster's endpoint %s is this host, which no longer has its API", endpoint),
			"restore the host from a backup; only a cluster bootstrapped with api_vip or api_endpoint outlives its first server")
	}
	api, err := kubeapi.Connect(ctx, h)
	if err != nil || n.have.interrupted() {
		return err
	}
	if n.isServer() {
		if err := n.checkEtcdMembers(ctx, h); err != nil {
			return err
		}
	}
	nodes, err := api.Nodes(ctx, n.self.Name)
	if err != nil {
		return err
	}
	if namesake := nodes[n.self.Name]; namesake != nil && kubeapi.NodeReady(namesake) {
		return runner.Hint(fmt.Errorf("the cluster already has a Ready node named %s", n.self.Name),
			"set another node_name; or, if this host was rebuilt, run kubectl delete node %s", n.self.Name)
	}
	return nil
}

// checkEtcdMembers refuses a blank server that etcd still counts as a member: it would come back without its data.
func (n *node) checkEtcdMembers(ctx context.Context, h runner.Reader) error {
	seen, err := quorum.FirstMembership(ctx, cluster.Peers(h, []string{n.origin.source.host}))
	if errors.Is(err, etcd.ErrNoMember) { // etcd is external
		return nil
	}
	for _, member := range seen.Members {
		if member.Is(etcd.Node{Name: n.self.Name, Addresses: []string{n.self.Address().String()}}) {
			return runner.Hint(fmt.Errorf("etcd still has the member %s (%x), whose data this host has lost", cmp.Or(member.Name, n.self.Name), member.ID),
				"run etcdctl member remove %x on another server, and kubectl delete node %s", member.ID, n.self.Name)
		}
	}
	return err
}

func (n *node) join(ctx context.Context, h runner.Writer) error {
	if n.isServer() { // etcd takes one new member at a time
		type joinTurn struct{ sync.Mutex }
		turn := runner.State[joinTurn](h.Reader)
		turn.Lock()
		defer turn.Unlock()
	}
	api, err := n.publishOptions(ctx, h.Reader)
	if err != nil {
		return err
	}
	token := n.newToken(h.Reader)
	if err = token.create(ctx, api); err == nil {
		err = n.joinWith(ctx, h, token)
	}
	if err != nil {
		return errors.Join(err, n.removeTokens(ctx, api))
	}
	return n.finish(ctx, h, api)
}

func (n *node) joinWith(ctx context.Context, h runner.Writer, token *joinToken) error {
	ca := certs.Leaf(n.origin.source.ca)
	if ca == nil {
		return fmt.Errorf("%s: %s/ca.crt holds no certificate", n.origin.source.host, pkiDir)
	}
	config := []object{n.joinDocument(token, fmt.Sprintf("sha256:%x", sha256.Sum256(ca.RawSubjectPublicKeyInfo)))}
	failed := func(err error) error { return fmt.Errorf("join the cluster at %s: %w", n.want.Cluster.Endpoint, err) }
	if err := n.begin(ctx, h, "join", config); err != nil {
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

// resumeKubelet returns the phases to skip. A kubelet that has its credentials is only restarted,
// because kubeadm would take its Ready node for another host of the same name.
func (n *node) resumeKubelet(ctx context.Context, h runner.Writer) (skipped string, err error) {
	if now, err := readHost(ctx, h.Reader); err != nil || !now.Info().HasCredentials {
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
	infos, err := hostfs.ReadAll(ctx, source, lists.Map(sharedKeys, func(name string) string { return pkiDir + "/" + name })...)
	if err != nil {
		return diag.About(source.Name(), err)
	}
	var files []hostfs.Want
	for i, info := range infos {
		if info.Exists() { // one is missing with an external etcd; kubeadm's checks say whether it is needed
			files = append(files, sharedKeyFile(sharedKeys[i], info.Content))
		}
	}
	return hostfs.Put(ctx, h, files...)
}
