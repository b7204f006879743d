package fleet

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"strings"
	"time"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/recent"
	"example.com/runner/modules/cluster/internal/backup"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/runner"
)

const machineIDScript = `if [ -e /etc/machine-id ]; then cat /etc/machine-id; fi`

func (n *node) survey(ctx context.Context, h runner.Reader) {
	peer, err := h.Peer(n.host)
	if err != nil {
		n.unread = err
		return
	}
	n.Spec, err = cluster.SpecOf(peer, "distribution", "cni", "cluster_cidr", "service_cidr", "node_name", "node_ip", "api_vip", "server_role")
	n.note(err)
	n.name, err = cluster.NodeName(n.NodeName, n.host)
	n.note(err)
	if n.unread = n.readHost(ctx, peer); n.unread != nil || n.name == "" {
		return
	}
	if n.noNetwork != nil && n.NodeIP == "" {
		return
	}
	resolved, err := n.Resolve(ctx, peer)
	if n.note(err); err == nil {
		n.address = resolved.Address()
	}
}

func (n *node) note(mistake error) {
	n.mistakes = append(n.mistakes, diag.Split(mistake)...)
}

func (n *node) readHost(ctx context.Context, h runner.Reader) error {
	staging, err := backup.StagingDir(h)
	n.note(err)
	results, err := h.ReadAll(recent.WillDo(ctx), cluster.DetectCommand(), cluster.NetworkCommand(), runner.Command{Script: machineIDScript},
		runner.Command{Script: `[ -e "$1" ]`, Args: []string{staging + "/" + backup.UnfinishedNote}})
	if err != nil {
		return err
	}
	if results[3].Exit == 0 {
		n.unfinishedRestore = staging
	}
	found, err := cluster.ParseDetected(results[0])
	if err != nil {
		return err
	}
	n.established = slices.ContainsFunc(found, func(in cluster.Installation) bool { return in.Role != "" })
	if n.network, err = cluster.ParseNetwork(results[1]); errors.Is(err, cluster.ErrNoIPTool) {
		n.noNetwork = err
	} else if err != nil {
		return err
	}
	if id := strings.TrimSpace(results[2].Stdout); id != "uninitialized" {
		n.machineID = id
	}
	target, _, err := h.Endpoint(ctx)
	if err != nil {
		return err
	}
	n.sshTarget, _ = netip.ParseAddr(target) // a name leaves it zero

	// In a round trip of its own, which no login or other read widens.
	asked := time.Now()
	result, err := h.Read(ctx, runner.Command{Args: []string{"date", "+%s.%N"}})
	n.clock = measureOffset(result.Stdout, asked, time.Now())
	return err
}
