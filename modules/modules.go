// Package modules lists the built-in modules.
package modules

import (
	"slices"

	"example.com/runner/modules/cluster"
	"example.com/runner/modules/host"
	"example.com/runner/runner"
)

// All returns every built-in module. Those that only steer a run, such as set_fact and
// debug, belong to the engine and are always there.
func All() []runner.Module { return slices.Concat(host.Modules(), cluster.Modules()) }

// QuorumGuard is the guard for runner.Options that keeps a cluster's etcd in quorum.
// With allowLoss its refusals are warnings, and servers still take turns.
func QuorumGuard(allowLoss bool) runner.Guard { return cluster.QuorumGuard(allowLoss) }
