package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"example.com/runner/internal/diag"
	"example.com/runner/modules/cluster/internal/backup"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

// readIdentity asks no host, so a backup works while a server is down.
func readIdentity(ctx context.Context, h runner.Reader) (id backup.Identity, err error) {
	servers := servers(h)
	if len(servers) == 0 {
		servers = []runner.Reader{h}
	}
	for _, server := range servers {
		host, port, err := server.Endpoint(ctx)
		if err != nil {
			return id, diag.About(server.Name(), err)
		}
		id.Servers = append(id.Servers, net.JoinHostPort(strings.ToLower(host), strconv.Itoa(port)))
	}
	spec, err := cluster.SpecOf(servers[0], "cluster_name", "kubeconfig_context", "api_endpoint", "api_vip")
	endpoint, endpointErr := cluster.APIEndpoint(spec.APIEndpoint, spec.APIVIP)
	id.Name, id.Context, id.Endpoint = spec.Name, spec.Kubeconfig.Context, endpoint.Host
	return id, errors.Join(err, endpointErr)
}

func certificateDigest(certificate string) string {
	return hostfs.SHA256.Sum(strings.TrimSpace(certificate))
}

// holding is whose keys a host has.
type holding int

const (
	holdsNothing holding = iota
	holdsArchived
	// awaitsArchived is a server on which a restore of the archive's cluster is unfinished. It has no CA, or one
	// that a reset of k3s or RKE2 made before it was cut short.
	awaitsArchived
)

// readHolding refuses a host of another cluster.
func (v *verified) readHolding(ctx context.Context, h runner.Reader, n node) (holding, error) {
	if certificateDigest(n.OwnerCA) == v.caDigest() {
		return holdsArchived, nil
	}
	unfinished, ours, err := v.readUnfinished(ctx, h)
	switch {
	case err != nil:
		return holdsNothing, err
	case ours && (n.OwnerCA == "" || n.Distribution.Traits().RestoreMakesKeys && n.Role != cluster.Agent):
		return awaitsArchived, nil
	case n.OwnerCA != "":
		return holdsNothing, runner.Hint(errors.New("the host holds another cluster than the archive: their CAs differ"),
			"check the archive and the inventory; %s", backup.ResetFirst)
	case unfinished:
		return holdsNothing, runner.Hint(errors.New("a restore of another archive is unfinished on the host"),
			"finish it with that archive; %s", backup.ResetFirst)
	}
	return holdsNothing, nil
}

// readUnfinished knows a restore that left only its note by the snapshot beside it.
func (v *verified) readUnfinished(ctx context.Context, h runner.Reader) (unfinished, ours bool, err error) {
	staged, unfinished, err := backup.ReadStaged(ctx, h)
	if err != nil || !unfinished || staged.CADigest != "" {
		return unfinished, staged.CADigest == v.caDigest(), err
	}
	folder, err := backup.StagingDir(h)
	if err != nil {
		return true, false, err
	}
	snapshot, err := hostfs.Hash(folder+"/"+backup.StagedSnapshot).Ask(ctx, h)
	return true, snapshot.Digest == v.SnapshotSHA256(), err
}

// checkTarget refuses an inventory whose cluster is not the archive's. A run asks all hosts once, before the first is changed.
func (r *restorer) checkTarget(ctx context.Context, h runner.Reader) (err error) {
	type targetOf string
	r.places, err = runner.Shared(ctx, h, targetOf(r.archive.SnapshotSHA256()), func() (places, error) {
		p, err := r.readPlaces(ctx, h)
		if err != nil {
			return p, err
		}
		wasMember := func(address string) bool { return slices.Contains(r.archive.traces.Members, address) }
		target := backup.Target{HasMember: slices.ContainsFunc(p.servers, wasMember)}
		if target.Identity, err = readIdentity(ctx, h); err != nil {
			return p, err
		}
		var from string
		if _, err := h.Var("restore_from", &from); err != nil {
			return p, err
		}
		source := r.archive.Source()
		if p.moves = from != ""; p.moves && from != source {
			return p, runner.Hint(fmt.Errorf("restore_from is %s, but the archive is of %s", from, source), "check the archive")
		}
		if target.HoldsCA, err = r.surveyHosts(ctx, h, p); err != nil || p.moves {
			return p, err
		}
		if err := r.archive.CheckBelongs(target); err != nil {
			return p, runner.Hint(err,
				"check the archive and the inventory; to move or copy that cluster to these hosts, add -e restore_from=%s", source)
		}
		return p, nil
	})
	return err
}

// surveyHosts reports whether any host has the archive's CA. Agents count, since they may be all that is left of a cluster.
func (r *restorer) surveyHosts(ctx context.Context, h runner.Reader, p places) (bool, error) {
	held, failures := cluster.AskHosts(h, cluster.Members(h), func(peer runner.Reader) (holding, error) {
		held, err := r.surveyHost(ctx, peer.AsRoot(), p)
		if errors.Is(err, runner.ErrUnreachable) && !slices.Contains(h.Group(cluster.Servers), peer.Name()) {
			h.Warn("which cluster the agent %s belongs to is unchecked: %v", peer.Name(), err)
			err = nil
		}
		return held, diag.About(peer.Name(), err)
	})
	return slices.ContainsFunc(held, func(has holding) bool { return has != holdsNothing }), cmp.Or(failures...)
}

func (r *restorer) surveyHost(ctx context.Context, h runner.Reader, p places) (holding, error) {
	n, err := findNodeOf(ctx, h, r.Distribution)
	if err != nil {
		return holdsNothing, err
	}
	held, err := r.archive.readHolding(ctx, h, n)
	if err == nil && n.Role == cluster.Agent {
		_, err = n.observed.PlanRejoin(ctx, h, p.endpoint, p.isLeftBehind)
	}
	return held, err
}
