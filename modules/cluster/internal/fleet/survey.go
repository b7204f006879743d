package fleet

import (
	"context"
	"errors"
	"net/netip"
	"strings"
	"time"

	"example.com/runner/modules/cluster/internal/backup"
	"example.com/runner/modules/cluster/internal/batch"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/runner"
)

const surveyScript = `id=$(cat /etc/machine-id 2>/dev/null)
[ "$id" = uninitialized ] || printf 'machine-id %s\n' "$id"
[ ! -e "$1/$2" ] || printf 'restore %s\n' "$1"`

func (n *node) survey(ctx context.Context, peer runner.Reader) {
	var err error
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

func (n *node) note(mistake error) { n.mistakes = errors.Join(n.mistakes, mistake) }

func (n *node) readHost(ctx context.Context, h runner.Reader) error {
	staging, err := backup.StagingDir(h)
	n.note(err)
	var installations cluster.Installations
	var reads batch.Reads
	answers := batch.Answers{}
	batch.Ask(&reads, &installations, cluster.DetectCommand(), cluster.ParseDetected)
	reads.Answers(answers, runner.Command{Script: surveyScript, Args: []string{staging, backup.UnfinishedNote}})
	batch.Ask(&reads, &n.network, cluster.NetworkCommand(), cluster.ParseNetwork) // last, since a host may lack ip
	if err := reads.Run(ctx, h); errors.Is(err, cluster.ErrNoIPTool) {
		n.noNetwork = err
	} else if err != nil {
		return err
	}
	_, n.installed = installations.Node()
	n.machineID, n.unfinishedRestore = strings.TrimSpace(answers.One("machine-id")), answers.One("restore")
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
