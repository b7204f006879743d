package quorum

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"slices"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/units"
	"example.com/runner/runner"
)

// server is a host that runs etcd, the API or both.
type server struct {
	h            runner.Reader // as root
	distribution cluster.DistributionName
	disruptions  []runner.Disruption
	// unit and network are as they were before the disruption.
	unit    units.State
	network cluster.Network
	// member means that it has etcd, and alone that it has SQLite instead.
	member, alone bool
	// etcd and api are nil for what the host does not run.
	etcd, api *tls.Config
	apiURL    string
	ca        string
}

// findServer is nil unless the disruptions threaten a server. Other units cost nothing, and other hosts one read.
func findServer(ctx context.Context, h runner.Reader, disruptions []runner.Disruption) (*server, error) {
	if threats(disruptions, cluster.Distributions()...) == nil {
		return nil, nil
	}
	found, err := cluster.Detect(ctx, h)
	if err != nil {
		return nil, err
	}
	for _, in := range found {
		// One without a role is looked at too: RKE2's etcd outlives its disabled unit.
		s := &server{h: h.AsRoot(), distribution: in.Distribution, disruptions: threats(disruptions, in.Distribution)}
		if in.Role == cluster.Agent || s.disruptions == nil {
			continue
		}
		if err := s.inspect(ctx, in); err != nil {
			return nil, err
		}
		if s.etcd != nil || s.api != nil {
			return s, nil
		}
	}
	return nil, nil
}

func (s *server) inspect(ctx context.Context, in cluster.Installation) error {
	info, err := s.observe(ctx)
	if err != nil {
		return err
	}
	s.unit = info.Unit
	if in.Role == cluster.Server && !in.Distribution.Traits().PlainKubelet && s.unit.Active() && s.etcd == nil && s.api == nil {
		return runner.Hint(fmt.Errorf("%s runs, but %s is missing", s.unit.Name, info.API.Client.Certificate), "name the data directory in its config.yaml")
	}
	result, err := s.h.Read(ctx, cluster.NetworkCommand())
	s.network, _ = cluster.ParseNetwork(result) // it only helps to name a member that does not answer
	return err
}

// observe is repeated after a disruption, which may have renewed the certificates. It goes on if a configuration file
// cannot be read, since a restart may be the repair, and missing certificates give a wrong data directory away.
func (s *server) observe(ctx context.Context) (cluster.Info, error) {
	node, err := s.distribution.Observe(ctx, s.h, cluster.Server)
	if err != nil {
		return cluster.Info{}, err
	}
	info := node.Info()
	var queries []hostfs.Query
	for _, client := range []cluster.Credentials{info.Etcd.Client, info.API.Client} {
		queries = append(queries, hostfs.Read(client.CA), hostfs.Read(client.Certificate), hostfs.Read(client.Key))
	}
	files, err := hostfs.Inspect(ctx, s.h, queries...)
	if err != nil {
		return info, err
	}
	etcd, api := files[:3], files[3:]
	s.member = s.member || info.Etcd.Member
	s.alone, s.ca = !s.member && info.SQLite, cmp.Or(etcd[0].Content, api[0].Content)
	if s.member {
		if s.etcd, err = identity(info.Etcd.Client, etcd); err != nil {
			return info, err
		}
	}
	if s.api != nil || info.API.Runs {
		if s.api, err = identity(info.API.Client, api); err != nil {
			return info, err
		}
		s.api.ServerName, s.apiURL = "kubernetes", info.API.URL
	}
	return info, nil
}

func identity(paths cluster.Credentials, files []hostfs.Info) (*tls.Config, error) {
	if i := slices.IndexFunc(files, func(file hostfs.Info) bool { return !file.Exists() }); i >= 0 {
		return nil, runner.Hint(fmt.Errorf("%s is missing", []string{paths.CA, paths.Certificate, paths.Key}[i]), "restore it")
	}
	pair, err := tls.X509KeyPair([]byte(files[1].Content), []byte(files[2].Content))
	if err != nil {
		return nil, runner.Hint(fmt.Errorf("read %s: %w", paths.Certificate, err), "renew it")
	}
	config := &tls.Config{RootCAs: x509.NewCertPool(), Certificates: []tls.Certificate{pair}}
	config.RootCAs.AppendCertsFromPEM([]byte(files[0].Content))
	return config, nil
}

// clusterKey is equal on the servers of one cluster, since they share a CA.
func (s *server) clusterKey() string { return fmt.Sprintf("%x", sha256.Sum256([]byte(s.ca))) }
