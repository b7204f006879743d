package quorum

import (
	"context"
	"crypto/tls"
	"fmt"
	"strings"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/kubeapi"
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
	etcd *tls.Config
	api  *kubeapi.Client
	// ca is equal on the servers of one cluster.
	ca string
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
	s.member = s.member || info.Etcd.Member
	s.alone, s.ca = !s.member && info.SQLite, strings.TrimSpace(info.CA)
	if s.member {
		if s.etcd, err = info.Etcd.Client.TLS(ctx, s.h); err != nil {
			return info, err
		}
	}
	if s.api != nil || info.API.Runs {
		api, err := kubeapi.Local(ctx, s.h, info.API)
		if err != nil {
			return info, err
		}
		s.api = api
	}
	return info, nil
}
