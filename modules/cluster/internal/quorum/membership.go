package quorum

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/internal/units"
	"example.com/runner/runner"
)

// DataDir is where an installation is configured to keep its data.
func DataDir(ctx context.Context, h runner.Reader, in cluster.Installation) (string, error) {
	if in.Distribution == cluster.Kubeadm {
		return in.Distribution.Layout().DataDir, nil
	}
	name := in.Distribution.Unit(cmp.Or(in.Role, cluster.Server))
	unit, err := units.Read(ctx, h, name)
	if err == nil && !unit.Exists() { // some installers run an agent from the server's unit
		unit, err = units.Read(ctx, h, in.Distribution.Unit(cluster.Server))
	}
	if err != nil {
		return "", err
	}
	l, err := findLayout(ctx, h, in.Distribution, unit)
	if l.unread != nil {
		return "", runner.Hint(fmt.Errorf("cannot tell where %s keeps its data: %w", name, l.unread), "correct that file")
	}
	dir := strings.TrimSuffix(l.sqlite, "/server/db/state.db")
	if err == nil && !strings.HasPrefix(dir, "/") {
		return "", runner.Hint(fmt.Errorf("the data-dir of %s is no absolute path of a folder of its own", name), "correct it in config.yaml")
	}
	return dir, err
}

// ErrNoEtcd means that a host runs no etcd member.
var ErrNoEtcd = errors.New("the host runs no etcd member")

// Member is one of etcd's. It has no name until it has started.
type Member struct {
	ID        uint64
	Name      string
	Addresses []string
	Learner   bool
	// Trouble is empty for a member that votes.
	Trouble string
	// Unasked means that the trouble is ours in reaching it, so it may vote all the same.
	Unasked bool
}

func (m Member) String() string { return cmp.Or(m.Name, fmt.Sprintf("%x", m.ID)) }

var rancherSuffix = regexp.MustCompile(`^-[0-9a-f]{8}$`)

// IsNode knows that k3s and RKE2 add a random suffix to the node's name.
func (m Member) IsNode(name string) bool {
	suffix, found := strings.CutPrefix(m.Name, name)
	return found && name != "" && (suffix == "" || rancherSuffix.MatchString(suffix))
}

// IsAt reports whether the member has this address.
func (m Member) IsAt(address string) bool { return slices.Contains(m.Addresses, address) }

// Membership is etcd as one server sees it.
type Membership struct {
	Members []Member
	via     *server
}

// Own is the member of the server that was asked.
func (m Membership) Own() Member { return m.Members[len(m.Members)-1] }

// ReadMembership asks a server's own member, and then each of the others.
func ReadMembership(ctx context.Context, h runner.Reader) (Membership, error) {
	s, err := findServer(ctx, h, []runner.Disruption{{Action: runner.Disrupt}})
	if err != nil {
		return Membership{}, err
	} else if s == nil || !s.member {
		return Membership{}, ErrNoEtcd
	}
	members, err := s.members(ctx)
	return Membership{members, s}, err
}

func (s *server) members(ctx context.Context) ([]Member, error) {
	own, others, _ := s.roll(ctx)
	at := slices.IndexFunc(own.members, func(l listing) bool { return l.id == own.id })
	if at < 0 {
		return nil, fmt.Errorf("its etcd member %s", cmp.Or(own.why, "is not in its own list"))
	}
	describe := func(l listing, a answer) Member {
		m := Member{ID: l.id, Name: l.name, Addresses: l.addresses(), Learner: l.learner, Unasked: a.health == unknown}
		if a.health != voting {
			m.Trouble = cmp.Or(a.why, "does not vote")
		}
		return m
	}
	return append(concurrently(others, func(o other) Member { return describe(o.listing, s.askOther(ctx, o)) }), describe(own.members[at], own)), nil
}

// CheckDeparture refuses unless a majority votes both with the member and without it.
func CheckDeparture(members []Member, id uint64) error {
	var voters, healthy, votersAfter, healthyAfter int
	var troubles []string
	for _, m := range members {
		if m.Learner {
			continue
		}
		stays := 1
		if m.ID == id {
			stays = 0
		}
		voters, votersAfter = voters+1, votersAfter+stays
		if m.Trouble == "" {
			healthy, healthyAfter = healthy+1, healthyAfter+stays
		} else {
			troubles = append(troubles, m.String()+" "+m.Trouble)
		}
	}
	switch {
	case votersAfter == 0:
		return runner.Hint(errors.New("it is etcd's only voting member"), "add another server first")
	case healthy <= voters/2:
		return runner.Hint(fmt.Errorf("etcd has no quorum: %s", strings.Join(troubles, "; ")), "bring a majority of the servers back; if they are lost, use restore.yaml")
	case healthyAfter <= votersAfter/2:
		return runner.Hint(fmt.Errorf("etcd would lose its quorum without this member: %s", strings.Join(troubles, "; ")), "bring the others back, or remove them first")
	}
	return nil
}

// Remove takes another member out, with all servers locked. h is the server that was read.
// etcd refuses for some seconds after a member has connected, so it is asked until the member is gone.
func (m Membership) Remove(ctx context.Context, h runner.Writer, id uint64, timeout time.Duration) error {
	s := m.via
	if err := s.lockOthers(ctx, h); err != nil {
		return err
	}
	return runner.Until(ctx, timeout, "etcd to drop the member", func(ctx context.Context) error {
		members, err := s.members(ctx)
		if err != nil || !slices.ContainsFunc(members, func(m Member) bool { return m.ID == id }) {
			return err
		}
		if err := CheckDeparture(members, id); err != nil {
			return err
		}
		return s.removeMember(ctx, members[len(members)-1], id)
	})
}

func (s *server) removeMember(ctx context.Context, own Member, id uint64) error {
	ctx, cancel := context.WithTimeout(ctx, 3*askTimeout)
	defer cancel()
	transport := &http.Transport{TLSClientConfig: s.etcd.Clone(), ForceAttemptHTTP2: true, DialContext: s.h.Dial}
	defer transport.CloseIdleConnections()
	endpoint := netip.AddrPortFrom(loopbacks[0], etcdPort).String()
	if len(own.Addresses) > 0 {
		endpoint = net.JoinHostPort(own.Addresses[0], fmt.Sprint(etcdPort))
	}
	request := protowire.AppendVarint(protowire.AppendTag(nil, 1, protowire.VarintType), id)
	_, err := call(ctx, transport, "https://"+endpoint+"/etcdserverpb.Cluster/MemberRemove", request, http.Header{})
	return err
}
