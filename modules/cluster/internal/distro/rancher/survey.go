package rancher

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/singleflight"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/modules/internal/lists"
	"example.com/runner/runner"
)

// looks lets nodes that plan at the same time share one look at each server.
type looks struct{ singleflight.Group }

// peer is another server of the inventory. Either host or err is set.
type peer struct {
	name   string
	reader runner.Reader
	host   *host
	err    error
	// declared is its server_role in the inventory.
	declared cluster.ServerRole
}

type peers []peer

// survey asks every other server what it holds, whatever --limit says.
func (n *node) survey(ctx context.Context) peers {
	names := slices.DeleteFunc(slices.Clone(n.servers), func(name string) bool { return name == n.h.Name() })
	found, failures := cluster.AskHosts(n.h, names, func(reader runner.Reader) (peer, error) {
		seen, err := runner.Recent(ctx, reader, reading{n.product.name(), cluster.Server, n.DataDir}, func() (*host, error) {
			look, err, _ := runner.State[looks](n.h).Do(n.product.name()+" "+reader.Name()+" "+n.DataDir, func() (any, error) {
				return readAfresh(ctx, reader, n.product, cluster.Server, n.DataDir)
			})
			return look.(*host), err
		})
		if err != nil {
			return peer{}, err
		} else if err := seen.checkReadable(); err != nil {
			return peer{}, err
		}
		return peer{reader: reader, host: seen}, nil
	})
	for i, name := range names {
		found[i].name, found[i].err, found[i].declared = name, failures[i], cluster.ServerRoleOf(n.h, name)
	}
	return found
}

// members hold a cluster's data. Those that run come first.
func (all peers) members() peers {
	return append(all.serving(), lists.Where(all, func(s peer) bool { return s.err == nil && s.host.holdsCluster() && !s.host.serving() })...)
}

func (all peers) serving() peers {
	return lists.Where(all, func(s peer) bool { return s.err == nil && s.host.holdsCluster() && s.host.serving() })
}

// unknown could not be asked, which is not the same as blank.
func (all peers) unknown() peers { return lists.Where(all, func(s peer) bool { return s.err != nil }) }

func (s peer) String() string { return s.name }

func (all peers) names() string { return lists.Join(all, ", ") }

func (all peers) failures() string {
	return strings.Join(lists.Map(all.unknown(), func(s peer) string { return s.name + ": " + s.err.Error() }), "; ")
}

func (all peers) versions() map[string]versions.Version {
	running := map[string]versions.Version{}
	for _, s := range all.members() {
		if !s.host.version().IsZero() {
			running[s.name] = s.host.version()
		}
	}
	return running
}
