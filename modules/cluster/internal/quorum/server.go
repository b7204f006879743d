package quorum

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"regexp"
	"slices"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/units"
	"example.com/runner/runner"
)

// server is a host that runs etcd, the API or both.
type server struct {
	h           runner.Reader // as root
	layout      layout
	disruptions []runner.Disruption
	// unit and network are as they were before the disruption.
	unit    units.State
	network cluster.Network
	// member means that it has etcd, and alone that it has SQLite instead.
	member, alone bool
	// etcd and api are nil for what the host does not run.
	etcd, api *tls.Config
	apiURL    string
	authority string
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
		s := &server{h: h.AsRoot(), disruptions: threats(disruptions, in.Distribution)}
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
	name := in.Distribution.Unit(cluster.Server)
	results, err := s.h.ReadAll(ctx, units.Show(name), cluster.NetworkCommand())
	if err != nil {
		return err
	}
	states, err := units.Parse(results[0], name)
	if err != nil {
		return err
	}
	s.unit = states[0]
	s.network, _ = cluster.ParseNetwork(results[1]) // it only helps to name a member that does not answer
	if s.layout, err = findLayout(ctx, s.h, in.Distribution, s.unit); err != nil {
		return err
	}
	if err := s.readCredentials(ctx); err != nil {
		return err
	}
	if in.Role == cluster.Server && in.Distribution != cluster.Kubeadm && s.unit.Active() && s.etcd == nil && s.api == nil {
		return runner.Hint(fmt.Errorf("%s runs, but %s is missing", name, s.layout.api.certificate), "name the data directory in its config.yaml")
	}
	return nil
}

var serverLine = regexp.MustCompile(`(?m)^\s*server: "?(https://[^\s"]+)`)

// readCredentials is repeated after a disruption, which may have renewed them.
func (s *server) readCredentials(ctx context.Context) error {
	l := s.layout
	queries := []hostfs.Query{
		hostfs.Read(l.etcd.authority), hostfs.Read(l.etcd.certificate), hostfs.Read(l.etcd.key),
		hostfs.Read(l.api.authority), hostfs.Read(l.api.certificate), hostfs.Read(l.api.key),
		hostfs.Read(l.localKubeconfig), hostfs.Stat(l.etcdSign), hostfs.Stat(l.apiSign),
	}
	if l.sqlite != "" {
		queries = append(queries, hostfs.Stat(l.sqlite))
	}
	files, err := hostfs.Inspect(ctx, s.h, queries...)
	if err != nil {
		return err
	}
	etcd, api, kubeconfig, etcdSign, apiSign, sqlite := files[0:3], files[3:6], files[6], files[7], files[8], files[9:]
	s.member = s.member || etcdSign.Exists()
	s.alone = !s.member && slices.ContainsFunc(sqlite, hostfs.Info.Exists)
	s.authority = cmp.Or(etcd[0].Content, api[0].Content)
	if s.member {
		if s.etcd, err = identity(l.etcd, etcd); err != nil {
			return err
		}
	}
	if s.api != nil || apiSign.Exists() && !l.withoutAPI {
		if s.api, err = identity(l.api, api); err != nil {
			return err
		}
		s.api.ServerName, s.apiURL = "kubernetes", fmt.Sprint("https://127.0.0.1:", cluster.APIPort)
		if match := serverLine.FindStringSubmatch(kubeconfig.Content); match != nil {
			s.apiURL = match[1]
		}
	}
	return nil
}

func identity(paths credentials, files []hostfs.Info) (*tls.Config, error) {
	if i := slices.IndexFunc(files, func(file hostfs.Info) bool { return !file.Exists() }); i >= 0 {
		return nil, runner.Hint(fmt.Errorf("%s is missing", []string{paths.authority, paths.certificate, paths.key}[i]), "restore it")
	}
	pair, err := tls.X509KeyPair([]byte(files[1].Content), []byte(files[2].Content))
	if err != nil {
		return nil, runner.Hint(fmt.Errorf("read %s: %w", paths.certificate, err), "renew it")
	}
	config := &tls.Config{RootCAs: x509.NewCertPool(), Certificates: []tls.Certificate{pair}}
	config.RootCAs.AppendCertsFromPEM([]byte(files[0].Content))
	return config, nil
}

// clusterKey is equal on the servers of one cluster, since they share an authority.
func (s *server) clusterKey() string { return fmt.Sprintf("%x", sha256.Sum256([]byte(s.authority))) }
