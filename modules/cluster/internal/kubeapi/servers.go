package kubeapi

import (
	"context"
	"net/http"

	corev1 "k8s.io/api/core/v1"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/runner"
)

// IsServer reports whether a Node has a part of the control plane.
func IsServer(node *corev1.Node) bool {
	return HasLabel(node, ControlPlaneLabel) || HasLabel(node, EtcdLabel)
}

// Local returns a client for a server's own API, with the credentials that were observed there. It keeps no connection open.
func Local(ctx context.Context, server runner.Reader, api cluster.API) (*Client, error) {
	config, err := api.Client.TLS(ctx, server)
	if err != nil {
		return nil, err
	}
	config.ServerName = CertificateName
	return newClient(api.URL, &http.Transport{DialContext: server.Dial, TLSClientConfig: config, DisableKeepAlives: true})
}
