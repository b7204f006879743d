package quorum

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/runner/internal/diag"
	"example.com/runner/modules/cluster/internal/etcd"
	"example.com/runner/modules/internal/parallel"
	"example.com/runner/runner"
)

// Membership is etcd as one server sees it.
type Membership struct {
	Members []etcd.Member
	via     *server
}

// Own is the member of the server that was asked.
func (m Membership) Own() etcd.Member { return m.Members[len(m.Members)-1] }

// Server is the host that was asked.
func (m Membership) Server() string { return m.via.h.Name() }

// findMember gives etcd.ErrNoMember for a host that runs none.
func findMember(ctx context.Context, h runner.Reader) (*server, error) {
	s, err := findServer(ctx, h, []runner.Disruption{{Action: runner.Disrupt}})
	if err == nil && (s == nil || !s.member) {
		err = etcd.ErrNoMember
	}
	return s, err
}

// ReadMembership asks a server's own member, and then each of the others.
func ReadMembership(ctx context.Context, h runner.Reader) (Membership, error) {
	s, err := findMember(ctx, h)
	if err != nil {
		return Membership{}, err
	}
	members, err := s.members(ctx)
	return Membership{members, s}, err
}

// FirstMembership is ReadMembership on the first of the servers that answers. It gives etcd.ErrNoMember only if none runs a member.
func FirstMembership(ctx context.Context, servers []runner.Reader) (Membership, error) {
	var failures error
	for _, server := range servers {
		membership, err := ReadMembership(ctx, server)
		if err == nil {
			return membership, nil
		} else if !errors.Is(err, etcd.ErrNoMember) {
			failures = errors.Join(failures, diag.About(server.Name(), err))
		}
	}
	return Membership{}, cmp.Or(failures, etcd.ErrNoMember)
}

func (s *server) members(ctx context.Context) ([]etcd.Member, error) {
	own, others, _ := s.listMembers(ctx)
	at := slices.IndexFunc(own.Members, func(m etcd.Member) bool { return m.ID == own.ID })
	if at < 0 {
		return nil, fmt.Errorf("its etcd member %s", cmp.Or(own.Trouble, "is not in its own list"))
	}
	describe := func(m etcd.Member, status etcd.Status) etcd.Member {
		m.Trouble, m.Unasked = status.Trouble, status.Health == etcd.Unknown
		return m
	}
	members := parallel.Map(others, func(o other) etcd.Member { return describe(o.Member, s.probeOther(ctx, o)) })
	return append(members, describe(own.Members[at], own)), nil
}

// CheckDeparture refuses unless a majority votes both with the member and without it.
func CheckDeparture(members []etcd.Member, id uint64) error {
	voters, healthy := etcd.CountVotes(members)
	votersAfter, healthyAfter := etcd.CountVotes(slices.DeleteFunc(slices.Clone(members), func(m etcd.Member) bool { return m.ID == id }))
	var troubles []string
	for _, m := range members {
		if !m.Learner && m.Trouble != "" {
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

// Remove takes another member out, with all servers locked.
// etcd refuses for some seconds after a member has connected, so it is asked until the member is gone.
func (m Membership) Remove(ctx context.Context, h runner.Writer, id uint64, timeout time.Duration) error {
	s := m.via
	h, err := h.Peer(m.Server())
	if err == nil {
		err = s.lockOthers(ctx, h.AsRoot())
	}
	if err != nil {
		return diag.About(m.Server(), err)
	}
	return runner.Until(ctx, timeout, "etcd to drop the member", func(ctx context.Context) error {
		members, err := s.members(ctx)
		if err != nil || !slices.ContainsFunc(members, func(m etcd.Member) bool { return m.ID == id }) {
			return err
		}
		if err := CheckDeparture(members, id); err != nil {
			return err
		}
		own := members[len(members)-1]
		return s.endpoint(s.h, cmp.Or(cmp.Or(own.Addresses...), "127.0.0.1")).RemoveMember(ctx, id)
	})
}
