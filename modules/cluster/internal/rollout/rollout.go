// Package rollout holds the steps around the upgrade, restart or reboot of an established node.
package rollout

import (
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/runner"
)

// Modules lists this family.
func Modules() []runner.Module {
	return []runner.Module{
		runner.NewModule("node_drain", "Cordon a node and evict its pods, by the rules of kubectl drain.", planDrain),
		runner.NewModule("node_info", "Read a node's state: registered, ready, version, cordoned, own_cordon and lone_control_plane.", planInfo).Returning(infoValues{}),
		runner.NewModule("node_uncordon", "Undo the cordon that node_drain set, in this run or an earlier one. Any other cordon stays.", planUncordon),
		runner.NewModule("server_wait", "Wait until a server's own API is ready, which includes a read from etcd.", planServerWait),
		runner.NewModule("turn_skip_down", "Refuse a host that is unreachable. With rollout_skip_down, go on without an agent that is unreachable or NotReady.", planSkipDown),
		runner.NewModule("turn_survey", "Decide whether a node needs a turn and a drain, and keep that in the variable node_survey. The role turn calls it.", planSurvey).Returning(turn{}),
		runner.NewModule("turn_order", "Put the surveyed nodes in order, for later plays with \"order: survey\". Use it with run_once. The role turn calls it.", planOrder).Returning(orderValues{}),
		runner.NewModule("turn_begin", "Mark a node's turn on its Node, and describe the turn in the variable node_turn. The role turn calls it.", planBegin).Returning(turn{}),
		runner.NewModule("turn_gate", "Wait until the workloads that a node had before its turn are as available again, and let them soak. The role turn calls it.", planGate),
		runner.NewModule("turn_end", "Remove the mark of a node's turn. The role turn calls it.", planEnd).Returning(turn{}),
		runner.NewModule("rollback_info", "Read the version that an agent had before its last upgrade. For a server, fail with the way back.", planRollback).Returning(rollbackValues{}),
		runner.NewModule("upgrade_plan", "Have system-upgrade-controller upgrade a k3s or RKE2 cluster, and follow it.", kubeapi.Connected(planController)).Returning(controllerValues{}),
		runner.NewModule("upgrade_route", "Refuse a version that is several minors ahead, naming each Kubernetes and Cilium hop on the way.", kubeapi.Connected(planRoute)),
	}
}
