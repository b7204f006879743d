package etcd

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

// Connect reads the credentials for a server's own member, which takes root. It does not contact the member yet.
func Connect(ctx context.Context, server runner.Reader, member cluster.Etcd) (Endpoint, error) {
	files := member.Client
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
	return Endpoint{member.Endpoint, &tls.Config{RootCAs: authority, Certificates: []tls.Certificate{identity}}, server.Dial}, nil
}
