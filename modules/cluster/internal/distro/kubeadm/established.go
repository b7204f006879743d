package kubeadm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/internal/steps"
	"example.com/runner/modules/internal/units"
	"example.com/runner/runner"
)

// planEstablished plans a node that has joined. Only services that are down are started unasked.
func (n *node) planEstablished(ctx context.Context, h runner.Reader, s *software, archives []archive, values *installValues) {
	reconfiguration, due, err := n.planReconfiguration(ctx, h)
	s.Failed(err)
	installed, someDown := len(s.Changes), false
	for _, name := range []string{containerd, kubelet} {
		service, err := readService(ctx, h, name)
		if s.Failed(err) {
			return
		}
		if !service.Active() {
			someDown = true
			s.Add(runner.Change{Summary: "start " + name, Apply: n.restart(name)})
		}
		values.DrainNeeded = values.DrainNeeded || s.newBinary || replacesBinary(service.stale)
		// An upgrade restarts containerd too: only the new kubeadm could say whether its pause image changes.
		switch stale := n.upgrading() || service.Active() && (s.touched[name] || len(service.stale) > 0); {
		case stale && n.args.Restart:
			if name == kubelet && n.upgrading() {
				// kubeadm cannot go back. An older kubelet runs with the configuration of a newer cluster.
				if n.version.Compare(n.have.version) > 0 {
					s.Add(n.upgradeStep())
				}
				s.Add(s.newKubelet...)
			}
			summary := "restart " + name
			if len(service.stale) > 0 {
				summary += " to pick up " + strings.Join(service.stale, ", ")
			}
			s.Add(runner.Change{Summary: summary, Disrupts: runner.Disruption{Action: runner.Restart, Unit: name}, Apply: n.restart(name)})
		case stale:
			values.RestartNeeded = true
		}
		// The kubelet may need the images to start its pods.
		switch {
		case name != containerd || len(archives) == 0:
		case service.Active():
			s.Take(planImages(ctx, h, archives))
		default:
			s.Add(loadImagesLater(archives))
		}
	}
	// Without a kubelet, evicted pods never end.
	values.DrainNeeded = values.DrainNeeded && !someDown
	switch {
	case due && !n.args.Restart:
		// The API may be down for the very flag that is being corrected, so nothing waits for it before then.
		values.RestartNeeded = true
		return
	case someDown || n.upgrading():
		s.Add(reconfiguration...)
	default:
		// For the same reason it comes before any restart, which waits for the API.
		s.Changes = slices.Insert(s.Changes, installed, reconfiguration...)
	}
	s.Take(n.planInCluster(ctx, h, someDown))
}

// planInCluster puts off what needs the API while that is down, since the changes before may be what fixes it.
func (n *node) planInCluster(ctx context.Context, h runner.Reader, someDown bool) ([]runner.Change, error) {
	putOff := []runner.Change{{Summary: "bring the node's taint and network up to date", Passive: true,
		Apply: func(ctx context.Context, h runner.Writer) error {
			api, err := n.awaitAPI(ctx, h.Reader)
			if err != nil {
				return err
			}
			return n.settle(ctx, h, api)
		}}}
	if someDown {
		return putOff, nil
	}
	api, err := kubeapi.Connect(ctx, h)
	if errors.Is(err, kubeapi.ErrDown) {
		h.Warn("the node's state in the cluster is unchecked: %v", err)
		return putOff, nil
	} else if err != nil {
		return nil, err
	}
	nodes, err := n.readNodes(ctx, api)
	if err != nil {
		return nil, runner.Hint(err, "if the node was deleted by mistake, restart its kubelet; otherwise run kubeadm reset on the host")
	}
	return n.planRegistered(ctx, h, api, nodes)
}

// restart returns when the node is as healthy as it was before.
func (n *node) restart(service string) func(context.Context, runner.Writer) error {
	return func(ctx context.Context, h runner.Writer) error {
		wasReady := false
		if api, err := kubeapi.Connect(ctx, h.Reader); err == nil {
			nodes, err := api.Nodes(ctx, n.self.Name)
			wasReady = err == nil && kubeapi.NodeReady(nodes[n.self.Name])
		}
		if err := steps.Apply(ctx, h, units.Restart(service)); err != nil {
			return err
		}
		if service == containerd {
			if err := awaitContainerd(ctx, h.Reader, n); err != nil {
				return err
			}
			if state, err := units.Read(ctx, h.Reader, kubelet); err != nil || !state.Active() {
				return err // the kubelet's own start comes next
			}
		}
		return n.awaitHealthy(ctx, h.Reader, wasReady)
	}
}

func (n *node) awaitHealthy(ctx context.Context, h runner.Reader, wantReady bool) error {
	var pulse kubeapi.Pulse
	return units.Wait(ctx, h, kubelet, n.args.Timeout, func(ctx context.Context) error {
		api, err := kubeapi.Connect(ctx, h)
		if err != nil {
			return err
		}
		if err := pulse.Check(ctx, api, n.self.Name); err != nil {
			return err
		}
		nodes, err := api.Nodes(ctx, n.self.Name)
		if err != nil {
			return err
		}
		if wantReady && !kubeapi.NodeReady(nodes[n.self.Name]) {
			return fmt.Errorf("the node %s is not Ready", n.self.Name)
		}
		if !n.isServer() {
			return nil
		}
		return n.controlPlaneReady(ctx, h, nil)
	})
}
