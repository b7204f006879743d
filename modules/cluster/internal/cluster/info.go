package cluster

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"

	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/units"
	"example.com/runner/runner"
)

// Info is what was observed on a host, in the terms that all distributions share.
type Info struct {
	Installation
	// Foreign is another distribution of which the host is a node.
	Foreign DistributionName
	// Installed means that the host is set up as a node, and Unfinished that its bootstrap or join was cut off.
	Installed, Unfinished bool
	Unit                  units.State
	// StartedVersion is the one that the service is known to have started with. Each is empty if it is unknown.
	StartedVersion, BinaryVersion string
	// NodeName is the configured one; without it the node takes the host name. RegisteredName is in the kubelet's certificate.
	NodeName, RegisteredName string
	// ServerRole and WithoutNode are what the settings say.
	ServerRole  ServerRole
	WithoutNode bool

	DataDir, SnapshotDir string
	// CertificateFiles are shell patterns for the node's certificates, and for kubeconfigs (*.conf) that embed one.
	CertificateFiles []string
	// CA is the cluster's CA certificate as the host has stored it, in PEM.
	CA string
	// OwnerCA says whose data the host has. Unlike CA, it is empty on a server that has lost its keys.
	OwnerCA string

	// HoldsCluster marks a server with a cluster's data or keys.
	HoldsCluster bool
	Etcd         Etcd
	SQLite       bool
	API          API
	Join

	// Unreadable is why the host's settings could not all be read, so that the folders above may be the wrong ones.
	// The quorum guard goes on, since a restart may be the repair. Whatever touches data must refuse.
	Unreadable error
	// Defect is anything else that is wrong with the installation, for runner status to report.
	Defect error
}

// Etcd is a server's own member.
type Etcd struct {
	// Member means that the host has one, running or not.
	Member bool
	// Endpoint is its client URL, as the host itself reaches it.
	Endpoint string
	Client   Credentials
	// DataDir holds the folder "member". WALDir is empty unless the log is kept elsewhere.
	DataDir, WALDir string
	// ContainerDataDir is DataDir as etcd sees it, if that runs in a container of the host's own containerd.
	ContainerDataDir string
	// Unreadable is why the folders are unknown.
	Unreadable error
}

// LocalEtcd is where a member listens unless it is told otherwise.
const LocalEtcd = "https://127.0.0.1:2379"

// API is a server's own API server.
type API struct {
	// Runs means that the host is set up to run one.
	Runs bool
	// URL leads to this very server from the host itself, and not to a load balancer.
	URL    string
	Client Credentials
}

// Credentials are the paths of a TLS client's PEM files on the host.
type Credentials struct{ CA, Certificate, Key string }

// ErrNoCertificate is in the chain of TLS's error if the client's certificate does not exist.
var ErrNoCertificate = errors.New("is missing")

// TLS reads the files, which takes root.
func (c Credentials) TLS(ctx context.Context, h runner.Reader) (*tls.Config, error) {
	files, err := hostfs.ReadAll(ctx, h, c.Certificate, c.Key, c.CA)
	if err != nil {
		return nil, err
	}
	switch missing := slices.IndexFunc(files, func(file hostfs.Info) bool { return !file.Exists() }); {
	case missing == 0:
		return nil, runner.Hint(fmt.Errorf("%s %w", c.Certificate, ErrNoCertificate), "restore it")
	case missing > 0:
		return nil, runner.Hint(fmt.Errorf("%s is missing", files[missing].Path), "restore it")
	}
	pair, err := tls.X509KeyPair([]byte(files[0].Content), []byte(files[1].Content))
	if err != nil {
		return nil, runner.Hint(fmt.Errorf("read %s: %w", c.Certificate, err), "renew it")
	}
	config := &tls.Config{RootCAs: x509.NewCertPool(), Certificates: []tls.Certificate{pair}}
	config.RootCAs.AppendCertsFromPEM([]byte(files[2].Content))
	return config, nil
}

// Join is how a host reaches its cluster and proves that it belongs there.
type Join struct {
	// JoinURL is empty on a host that needs none.
	JoinURL string
	// FixedEndpoint is the API's address on all nodes, where that cannot change after the bootstrap.
	FixedEndpoint Endpoint
	// HasCredentials means that the kubelet has a certificate, and so no more need of a bootstrap token.
	HasCredentials bool
	Token          Token
	// Password is the node's own, where the cluster checks one.
	Password string
	// A server admits hosts with these tokens, and has the first in TokenFile. All are empty if each join gets a new one.
	ServerToken, AgentToken Token
	TokenFile               string
}

// Token is what a host joins with.
type Token struct {
	Secret string
	// Pin is the hash of the CA that the token was made for, if it has one.
	Pin string
	// Bootstrap means that Secret is Kubernetes' own kind, ID.SECRET, which the API keeps and which expires.
	Bootstrap bool
}

// CredentialsIn names a folder's CA certificate, and a client's pair of .crt and .key.
func CredentialsIn(folder, ca, client string) Credentials {
	return Credentials{folder + "/" + ca, folder + "/" + client + ".crt", folder + "/" + client + ".key"}
}
