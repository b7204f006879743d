package status

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/event"
	"example.com/runner/modules/cluster/internal/addons"
	"example.com/runner/modules/cluster/internal/certs"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/runner"
)

// survey is all that could be read before the deadline.
type survey struct {
	// hosts has the servers first.
	hosts []*host
	// holder is a server of the cluster that most servers hold, and one whose API is ready if there is any.
	holder        *host
	contents      contents
	pending       []event.Pending
	pendingUnread map[string]error
}

// reading is a value, or why it is unknown.
type reading[T any] struct {
	value T
	err   error
}

var errDeadline = runner.Hint(errors.New("there was no answer in time"), "if it is only slow, raise --deadline")

// within does not wait for read once ctx has ended, since stopping a command on a silent host takes long.
func within[T any](ctx context.Context, read func() (T, error)) reading[T] {
	done := make(chan reading[T], 1)
	if ctx.Err() == nil {
		go func() {
			value, err := read()
			done <- reading[T]{value, err}
		}()
	}
	select {
	case r := <-done:
		if r.err == nil || ctx.Err() == nil {
			return r
		}
	case <-ctx.Done():
	}
	return reading[T]{err: errDeadline}
}

func takeSurvey(ctx context.Context, h runner.Reader, deadline time.Duration) (*survey, error) {
	s := &survey{}
	if err := s.listHosts(h); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, deadline)
	defer cancel()
	// A silent server must leave time to ask the others about the cluster.
	early, cancelEarly := context.WithTimeout(ctx, deadline/2)
	defer cancelEarly()
	var servers, all sync.WaitGroup
	nodesRead, turns := make(chan struct{}), make(chan struct{}, cluster.Forks(h))
	inTurn := func(work func()) {
		turns <- struct{}{}
		defer func() { <-turns }()
		work()
	}
	for _, one := range s.hosts {
		if one.role == cluster.Server {
			servers.Add(1)
		}
		all.Go(func() {
			if one.role == cluster.Server {
				one.read(early)
				one.openAPI(early)
				servers.Done()
				all.Go(func() { one.readCertificates(ctx); one.readSnapshot(ctx) })
				all.Go(func() { one.readEtcd(ctx) })
			} else {
				inTurn(func() { one.read(ctx); one.readCertificates(ctx) })
			}
			if <-nodesRead; s.isSuspect(one) {
				inTurn(func() { s.gatherEvidence(ctx, one) })
			}
		})
	}
	servers.Wait()
	s.holder = chooseHolder(s.servers())
	s.contents = s.readNodes(ctx)
	close(nodesRead)
	if api := s.api(); api != nil {
		all.Go(func() { s.contents.runs = within(ctx, func() ([]run, error) { return readRuns(ctx, api) }) })
		wanted, err := addons.Wanted(s.holder.reader, kubeapi.Architectures(s.contents.nodes.value))
		s.contents.wantedAddons = reading[map[string]string]{wanted, err}
		s.contents.readWorkloads(ctx, api)
	}
	all.Wait()
	s.pending, s.pendingUnread = h.PendingHandlers()
	return s, nil
}

func (s *survey) listHosts(h runner.Reader) (err error) {
	servers := h.Group(cluster.Servers)
	if len(servers) == 0 {
		return runner.Hint(fmt.Errorf("the group %q has no hosts", cluster.Servers), "give the inventory of a cluster")
	}
	for i, peer := range cluster.Peers(h, cluster.ServersFirst(h)) {
		one := &host{name: peer.Name(), role: cluster.Agent, reader: peer.AsRoot()}
		if i < len(servers) {
			one.role = cluster.Server
		}
		if err := one.readSpec(); err != nil {
			return diag.About(one.name, err)
		}
		s.hosts = append(s.hosts, one)
	}
	return nil
}

func (s *survey) servers() []*host {
	if first := slices.IndexFunc(s.hosts, func(h *host) bool { return h.role != cluster.Server }); first >= 0 {
		return s.hosts[:first]
	}
	return s.hosts
}

// chooseHolder keeps a rebuilt server that bootstrapped a cluster of its own from speaking for the others.
func chooseHolder(servers []*host) (holder *host) {
	best := 0
	for _, candidate := range servers {
		weight := 0
		for _, other := range servers {
			if other.sharesCluster(candidate) {
				weight += 2
			}
		}
		if candidate.api.value != nil {
			weight++
		}
		if weight > best {
			holder, best = candidate, weight
		}
	}
	return holder
}

func (h *host) sharesCluster(other *host) bool {
	return other != nil && h.HoldsCluster && other.HoldsCluster && certs.SameCA(h.CA, other.CA)
}

// api is nil unless the cluster has a ready one.
func (s *survey) api() *kubeapi.Client {
	if s.holder == nil {
		return nil
	}
	return s.holder.api.value
}

// isBlank means that every server has said that it holds no cluster.
func (s *survey) isBlank() bool {
	return !slices.ContainsFunc(s.servers(), func(h *host) bool { return h.unread != nil || h.HoldsCluster || h.Foreign != "" })
}
