package rancher

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"

	"example.com/runner/internal/diag"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/runner"
)

// requestTimeout leaves time to ask another server.
const requestTimeout = 15 * time.Second

// nodes asks the first running server that answers. Names are as for the client's Nodes.
func (all peers) nodes(ctx context.Context, names ...string) (nodes map[string]*corev1.Node, err error) {
	err = errors.New("no server with an API is running")
	for _, s := range all.withAPI().serving() {
		if nodes, err = s.nodes(ctx, names...); err == nil {
			break
		}
	}
	return nodes, err
}

// nodes asks this server's own API, which must be ready. That includes a read through its etcd member.
func (s peer) nodes(ctx context.Context, names ...string) (map[string]*corev1.Node, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	api, err := kubeapi.Local(ctx, s.reader, s.host.Info().API)
	if err != nil {
		return nil, diag.About(s.name, err)
	}
	if err := api.CheckReady(ctx, s.name); err != nil {
		return nil, err
	}
	nodes, err := api.Nodes(ctx, names...)
	return nodes, diag.About(s.name, err)
}

// ownNode is nil if the cluster has no Node of this host.
func (n *node) ownNode(ctx context.Context) (*corev1.Node, error) {
	nodes, err := append(peers{{name: n.host.name, reader: n.h, host: n.host}}, n.peers...).nodes(ctx, n.registeredName())
	return nodes[n.registeredName()], err
}

// uncheckedIfForbidden turns the error of a server whose sshd forwards nothing into a warning.
func (n *node) uncheckedIfForbidden(what string, err error) error {
	if errors.Is(err, runner.ErrForwardingDenied) {
		n.h.Warn("%s is unchecked: %v", what, err)
		return nil
	}
	return err
}
