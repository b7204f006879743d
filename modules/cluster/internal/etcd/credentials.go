package etcd

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"

	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

// Credentials are the paths of PEM files on the server.
type Credentials struct{ CA, Certificate, Key string }

// Kubeadm is the client that kubeadm makes for health checks.
var Kubeadm = Credentials{"/etc/kubernetes/pki/etcd/ca.crt",
	"/etc/kubernetes/pki/etcd/healthcheck-client.crt", "/etc/kubernetes/pki/etcd/healthcheck-client.key"}

// Connect reads the credentials for a server's own member, which takes root. It does not contact the member yet.
func Connect(ctx context.Context, server runner.Reader, files Credentials) (Endpoint, error) {
	infos, err := hostfs.Inspect(ctx, server, hostfs.Read(files.CA), hostfs.Read(files.Certificate), hostfs.Read(files.Key))
	if err != nil {
		return Endpoint{}, err
	}
	if !infos[1].Exists() {
		return Endpoint{}, ErrNoMember
	}
	identity, err := tls.X509KeyPair([]byte(infos[1].Content), []byte(infos[2].Content))
	if err != nil {
		return Endpoint{}, fmt.Errorf("%s: %w", files.Certificate, err)
	}
	authority := x509.NewCertPool()
	authority.AppendCertsFromPEM([]byte(infos[0].Content))
	return Endpoint{"https://127.0.0.1:2379", &tls.Config{RootCAs: authority, Certificates: []tls.Certificate{identity}}, server.Dial}, nil
}
