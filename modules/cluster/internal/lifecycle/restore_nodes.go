package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/etcd"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/internal/steps"
	"example.com/runner/modules/internal/units"
	"example.com/runner/runner"
)

// forgetServers clears the way for the others: a new member is refused while its old Node exists.
func (r *restorer) forgetServers(ctx context.Context, h runner.Writer) error {
	if err := r.checkEtcdFolder(); err != nil {
		return err
	}
	return withAPI(ctx, h.Reader, r.timeout, func(ctx context.Context, api *kubeapi.Client) error {
		nodes, err := api.Nodes(ctx)
		for name, object := range nodes {
			// k3s and RKE2 would drop the one member with its Node, under whichever name that is registered.
			isSelf := name == r.self.Name || slices.Contains(kubeapi.InternalIPs(object), r.self.Address().String())
			if kubeapi.IsServer(object) && !isSelf {
				err = errors.Join(err, forgetNode(ctx, api, name))
			}
		}
		return errors.Join(err, repointCilium(ctx, api, r.places.endpoint, r.places.staleFrom(ctx, h.Reader)))
	})
}

// checkEtcdFolder proves that the etcd which has been started is the restored one.
func (r *restorer) checkEtcdFolder() error {
	switch loaded := r.distro.EtcdDataDir; {
	case !r.Etcd.Member:
		return etcd.ErrNoMember
	case r.Etcd.Unreadable == nil && r.Etcd.DataDir != loaded:
		return runner.Hint(fmt.Errorf("etcd runs on the data in %s, and the snapshot was loaded into %s", r.Etcd.DataDir, loaded),
			"undo what changes etcd's --data-dir, and run restore.yaml again")
	}
	return r.Etcd.Unreadable
}

// reconnect restarts an agent, whose view of the cluster is ahead of the snapshot. The Node of a blank host is deleted, so that it can join.
func (r *restorer) reconnect() runner.Change {
	change := runner.Change{Summary: "make room for this host to join"}
	if r.Role != "" {
		change = runner.Change{Summary: "restart " + r.Unit.Name, Disrupts: r.disruption(runner.Restart)}
	}
	change.Apply = func(ctx context.Context, h runner.Writer) error {
		name, err := cluster.NodeNameOf(h.Reader)
		if err != nil {
			return err
		}
		api, err := kubeapi.Connect(ctx, h.Reader)
		if err != nil {
			return err
		} else if r.Role == "" {
			return runner.Until(ctx, r.timeout, "the Node "+name+" to go", func(ctx context.Context) error { return forgetNode(ctx, api, name) })
		}
		// The host may have been given a new password since the backup.
		if err := forgetPassword(ctx, api, name); err != nil {
			return err
		}
		repoint, err := r.observed.PlanRejoin(ctx, h.Reader, r.places.endpoint, r.places.staleFrom(ctx, h.Reader))
		if err != nil {
			return err
		}
		if err := steps.Apply(ctx, h, append(repoint, units.Restart(r.Unit.Name))...); err != nil {
			return err
		}
		var pulse kubeapi.Pulse // the snapshot says that the Node is Ready whatever it is now
		return units.Wait(ctx, h.Reader, r.Unit.Name, r.timeout, func(ctx context.Context) error { return pulse.Check(ctx, api, name) })
	}
	return change
}
