package rancher

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/quorum"
	"example.com/runner/modules/internal/lists"
	"example.com/runner/modules/internal/steps"
	"example.com/runner/modules/internal/units"
	"example.com/runner/runner"
)

// reasons says why a running service is not what the host will have on disk.
func (n *node) reasons() []string {
	if !n.host.unit.Running() {
		return nil
	}
	started, next := maps.Clone(n.host.started.Inputs), maps.Clone(n.inputs)
	var reasons []string
	if started == nil {
		started = presumeStart(n.machine.inputs, n.machine.startedAt)
		for _, path := range n.confirmedUnchanged() {
			started[path] = n.machine.inputs[path]
		}
	}
	// A release on its way has no digest yet, so its version speaks for it.
	if from := cmp.Or(n.running, n.host.startedVersion(), n.host.onDisk); from != n.version || n.host.onDisk != n.version {
		delete(started, n.binary)
		delete(next, n.binary)
		if from != n.version && !from.IsZero() {
			reasons = append(reasons, fmt.Sprintf("it runs %s, not %s", from, n.version))
		}
	}
	reasons = append(reasons, restartReasons(started, next)...)
	switch {
	case len(reasons) > 0:
	case n.host.started.UnloadedUnit:
		reasons = []string{"it started before systemd had loaded its changed unit"}
	case n.host.started.Inputs == nil && n.infos[n.dropInPath()].Exists() && n.host.unit.Active():
		reasons = []string{"it has no record of what it started with"}
	}
	return reasons
}

// planService enables the service, and starts or restarts it as needed.
func (n *node) planService() {
	name, state := n.host.unit.Name, n.host.unit
	reasons := n.reasons()
	// A node that was installed by other means, and is as wanted, is left untouched.
	if len(reasons) > 0 || !state.Running() || n.infos[n.dropInPath()].Exists() {
		n.planRecorder()
		if len(reasons) == 0 {
			reasons = n.reasons()
		}
	}
	reasons = n.explain(reasons)
	n.planReload()
	if !state.Enabled() && n.Only == "" {
		n.draft.Add(units.Enable(name))
	}
	n.result.RestartReasons = reasons
	switch {
	case !state.Running() && n.Only == "":
		n.draft.Add(n.thenWait(units.Start(name)))
	case len(reasons) == 0 && state.Running() && !state.Active():
		n.draft.Add(steps.Passive("wait for "+name, n.awaitHealth))
	case len(reasons) == 0:
	case n.host.serving() && !n.Restart:
		n.result.RestartNeeded = true
	default:
		restart := n.thenWait(units.Restart(name))
		restart.Summary += ": " + strings.Join(reasons, "; ")
		n.draft.Add(restart)
	}
}

func (n *node) thenWait(change runner.Change) runner.Change {
	begin := change.Apply
	change.Apply = func(ctx context.Context, h runner.Writer) error {
		if err := begin(ctx, h); err != nil {
			return err
		}
		return n.awaitHealth(ctx)
	}
	return change
}

// awaitHealth waits for the service, a server's API and etcd member, and the Node. It does not
// wait for Ready, which needs a CNI.
func (n *node) awaitHealth(ctx context.Context) error {
	if stopped := n.stoppedMembers(); len(stopped) > 0 {
		n.h.Warn("%s cannot become ready until more servers run (%s), so it is not waited for", n.host.unit.Name, stopped.names())
		return nil
	}
	err := units.Wait(ctx, n.h, n.host.unit.Name, n.Wait, func(ctx context.Context) error {
		return n.uncheckedIfForbidden("whether "+n.host.unit.Name+" serves", n.checkHealth(ctx))
	})
	if err != nil && n.joinPlan.joins {
		return fmt.Errorf("join through %s: %w", n.next.text("server"), err)
	}
	return err
}

func (n *node) checkHealth(ctx context.Context) error {
	list, name := n.peers.nodes, n.result.NodeName
	hasAPI, hasNode := n.isServer() && n.next.serverRole().RunsAPI(), !n.next.on("disable-agent")
	if hasAPI {
		now, err := observe(ctx, n.h, n.product, cluster.Server, n.dataDir)
		if err != nil {
			return err
		}
		list = peer{name: now.name, reader: n.h, host: now}.nodes
	} else if n.isServer() {
		if err := quorum.CheckVotes(ctx, n.h); err != nil {
			return err
		}
	}
	if !hasAPI && (!hasNode || len(n.peers.withAPI().serving()) == 0) {
		return nil
	}
	nodes, err := list(ctx, name)
	switch {
	case err != nil || !hasNode:
		return err
	case nodes[name] == nil:
		return fmt.Errorf("the Node %s is not registered", name)
	}
	reported := kubeapi.KubeletVersion(nodes[name])
	samePatch := reported.Line() == n.version.Line() && reported.Patch == n.version.Patch
	if reported == n.version || n.product.traits.KubeletKeepsBuild && samePatch {
		return nil
	}
	return fmt.Errorf("the Node %s still reports %s", name, reported)
}

// stoppedMembers lists the servers without which this one, being started, can have no quorum.
func (n *node) stoppedMembers() peers {
	members := n.peers.withEtcd().members()
	stopped := lists.Where(members, func(s peer) bool { return !s.host.unit.Running() })
	others := len(members) + len(n.peers.withEtcd().unknown())
	if !n.host.data.etcd || n.host.serving() || 1+others-len(stopped) > (1+others)/2 {
		return nil
	}
	return stopped
}
