package rancher

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"

	"example.com/runner/modules/internal/units"
	"example.com/runner/runner"
)

// reasons says why a running service is not what the host will have on disk.
func (n *node) reasons() []string {
	if !n.host.unit.Running() {
		return nil
	}
	started, next := maps.Clone(n.host.started.inputs), maps.Clone(n.inputs)
	var reasons []string
	if started == nil {
		started = presumeStart(n.machine.inputs, n.machine.startedAt)
		for _, path := range n.vouchedFor() {
			started[path] = n.machine.inputs[path]
		}
	}
	// A release on its way has no digest yet, so its version speaks for it.
	if from := cmp.Or(n.running, n.host.started.version, n.host.onDisk); from != n.version || n.host.onDisk != n.version {
		delete(started, n.binary)
		delete(next, n.binary)
		if from != n.version && !from.IsZero() {
			reasons = append(reasons, fmt.Sprintf("it runs %s, not %s", from, n.version))
		}
	}
	reasons = append(reasons, restartReasons(started, next)...)
	switch {
	case len(reasons) > 0:
	case n.host.started.unloadedUnit:
		reasons = []string{"it started before systemd had loaded its changed unit"}
	case n.host.started.inputs == nil && n.infos[n.dropInPath()].Exists() && n.host.unit.Active():
		reasons = []string{"it has no record of what it started with"}
	}
	return reasons
}

// planService enables the service, and starts or restarts it as needed.
func (n *node) planService() error {
	name, state := n.host.unit.Name, n.host.unit
	reasons := n.reasons()
	// A node that was installed by other means, and is as wanted, is left untouched.
	if len(reasons) > 0 || !state.Running() || n.infos[n.dropInPath()].Exists() {
		if err := n.planRecorder(); err != nil {
			return err
		}
		if len(reasons) == 0 {
			reasons = n.reasons()
		}
	}
	reasons = n.explain(reasons)
	n.planReload()
	if !state.Enabled() && n.Only == "" {
		n.changes = append(n.changes, units.Enable(name))
	}
	n.result.RestartReasons = reasons
	switch {
	case !state.Running() && n.Only == "":
		n.changes = append(n.changes, n.thenWait(units.Start(name)))
	case len(reasons) == 0 && state.Running() && !state.Active():
		n.changes = append(n.changes, runner.Change{Summary: "wait for " + name, Passive: true, Apply: func(ctx context.Context, h runner.Writer) error {
			if err := n.awaitHealth(ctx); err != nil {
				return err
			}
			return runner.ErrUnchanged
		}})
	case len(reasons) == 0:
	case n.host.serving() && !n.Restart:
		n.result.RestartNeeded = true
	default:
		restart := n.thenWait(units.Restart(name))
		restart.Summary += ": " + strings.Join(reasons, "; ")
		n.changes = append(n.changes, restart)
	}
	return nil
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
	own := n.product.api(n.h, n.binary, n.dataDir, n.next)
	hasAPI := n.isServer() && n.next.serverRole().RunsAPI()
	err := units.Wait(ctx, n.h, n.host.unit.Name, n.Wait, func(ctx context.Context) error {
		list := n.peers.nodes
		if n.isServer() {
			if err := n.serverReady(ctx, own); err != nil {
				return err
			}
		}
		if hasAPI {
			list = own.nodes
		}
		if n.next.text("disable-agent") == "true" || !hasAPI && len(n.peers.withAPI().serving()) == 0 {
			return nil
		}
		nodes, err := list(ctx, n.result.NodeName)
		switch {
		case err != nil:
			return err
		case len(nodes) == 0:
			return fmt.Errorf("the Node %s is not registered", n.result.NodeName)
		// RKE2's kubelet comes in an image of its own, which a new build of RKE2 may keep.
		case nodes[0].version != n.version && (!n.product.packaged || nodes[0].version.Line() != n.version.Line() || nodes[0].version.Patch != n.version.Patch):
			return fmt.Errorf("the Node %s still reports %s", n.result.NodeName, nodes[0].version)
		}
		return nil
	})
	if err != nil && n.membership.joins {
		return fmt.Errorf("join through %s: %w", n.next.text("server"), err)
	}
	return err
}
