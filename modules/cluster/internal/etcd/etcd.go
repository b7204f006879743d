// Package etcd talks to etcd with its own client, through a host's SSH connection, so that the host needs no etcdctl.
package etcd

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/grpclog"
	"google.golang.org/grpc/status"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/runner"
)

// ProbeTimeout is how long a member gets to answer a Probe.
const ProbeTimeout = 5 * time.Second

// ErrNoMember means that a host runs no etcd member.
var ErrNoMember = errors.New("the host runs no etcd member")

var errSilent = errors.New("listens, but does not answer")

// Endpoint is where one member listens, and how to get there. It keeps no connection open.
type Endpoint struct {
	URL  string
	TLS  *tls.Config
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// Connect reads the credentials for a server's own member, which takes root. It does not contact the member yet.
func Connect(ctx context.Context, server runner.Reader, member cluster.Etcd) (Endpoint, error) {
	config, err := member.Client.TLS(ctx, server)
	if errors.Is(err, cluster.ErrNoCertificate) {
		err = ErrNoMember
	}
	return Endpoint{member.Endpoint, config, server.Dial}, err
}

// gRPC logs to standard error through a global logger.
var silenceGRPC = sync.OnceFunc(func() { grpclog.SetLoggerV2(grpclog.NewLoggerV2(io.Discard, io.Discard, io.Discard)) })

// call runs work with a client that tries each request once. That of clientv3.New would retry a dead
// member until the deadline, and then report only the deadline.
func (e Endpoint) call(ctx context.Context, work func(*clientv3.Client) error) error {
	silenceGRPC()
	var dialed atomic.Pointer[error] // gRPC keeps only the text of a dialer's error
	conn, err := grpc.NewClient("passthrough:///"+strings.TrimPrefix(e.URL, "https://"),
		grpc.WithTransportCredentials(credentials.NewTLS(e.TLS)),
		grpc.WithContextDialer(func(_ context.Context, address string) (net.Conn, error) {
			conn, err := e.Dial(ctx, "tcp", address)
			dialed.Store(&err)
			return conn, err
		}))
	if err != nil {
		return err
	}
	defer conn.Close()
	client := clientv3.NewCtxClient(ctx)
	defer client.Close()
	client.KV = clientv3.NewKVFromKVClient(pb.NewKVClient(conn), client)
	client.Cluster = clientv3.NewClusterFromClusterClient(pb.NewClusterClient(conn), client)
	client.Maintenance = clientv3.NewMaintenanceFromMaintenanceClient(pb.NewMaintenanceClient(conn), client)

	switch err, dialErr := work(client), dialed.Load(); {
	case err == nil || dialErr == nil:
		return err
	case *dialErr != nil:
		return *dialErr
	case errors.Is(err, context.DeadlineExceeded) || status.Code(err) == codes.DeadlineExceeded:
		return errSilent
	case status.Code(err) != codes.Unknown:
		return errors.New(status.Convert(err).Message())
	default:
		return err
	}
}

// Health is how a member is.
type Health int

const (
	// Unknown could not be asked, and may be anything.
	Unknown Health = iota
	// Down does not listen.
	Down
	// NoQuorum listens, but serves no read that needs a majority.
	NoQuorum
	// Learning has no vote yet.
	Learning
	// Voting has caught up with a majority.
	Voting
)

// Status is what one endpoint says.
type Status struct {
	// ID is 0 if it said nothing.
	ID     uint64
	Health Health
	// Trouble explains any health but Voting, and follows the member's name in a sentence.
	Trouble string
	// Members is its own copy of the list, which it has without quorum too. A learner gives none.
	Members []Member
}

// Probe finds out how the member is.
func (e Endpoint) Probe(ctx context.Context) (s Status) {
	ctx, cancel := context.WithTimeout(ctx, ProbeTimeout)
	defer cancel()
	err := e.call(ctx, func(client *clientv3.Client) error { return s.read(ctx, client) })
	switch refusal, _ := errors.AsType[rpctypes.EtcdError](err); {
	case err == nil:
	case errors.Is(err, syscall.ECONNREFUSED):
		s.Health, s.Trouble = Down, "is down"
	case refusal.Code() == codes.Unavailable:
		s.Health, s.Trouble = NoQuorum, "is not serving: unavailable ("+strings.TrimPrefix(refusal.Error(), "etcdserver: ")+")"
	case errors.Is(err, errSilent):
		s.Health, s.Trouble = NoQuorum, err.Error()
	default:
		s.Trouble = "cannot be asked: " + err.Error()
	}
	return s
}

func (s *Status) read(ctx context.Context, client *clientv3.Client) error {
	own, err := client.Status(ctx, "")
	if err != nil {
		return err
	}
	if s.ID = own.Header.GetMemberId(); own.IsLearner {
		s.Health, s.Trouble = Learning, "is a learner"
		return nil
	}
	list, err := client.MemberList(ctx, clientv3.WithSerializable())
	if err != nil {
		return err
	}
	for _, m := range list.Members {
		s.Members = append(s.Members, memberOf(m))
	}
	// A read is linearizable by default, so only a member with quorum serves it.
	if _, err := client.Get(clientv3.WithRequireLeader(ctx), "health"); err != nil {
		return err
	}
	s.Health = Voting
	return nil
}

// Err is nil for a member that votes.
func (s Status) Err() error {
	if s.Health == Voting {
		return nil
	}
	return errors.New("its etcd " + s.Trouble)
}

// RemoveMember takes a member out of the cluster.
func (e Endpoint) RemoveMember(ctx context.Context, id uint64) error {
	ctx, cancel := context.WithTimeout(ctx, 3*ProbeTimeout)
	defer cancel()
	return e.call(ctx, func(client *clientv3.Client) error {
		_, err := client.MemberRemove(ctx, id)
		return err
	})
}
