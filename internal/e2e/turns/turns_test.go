package turns

import (
	"regexp"
	"strings"
	"testing"
)

const (
	snapshot   = "s1: etcd_snapshot"
	cilium     = "s1: cilium_install"
	agentTurn  = ": drain upgrade uncordon"
	serverTurn = ": drain upgrade server_wait uncordon"
)

var upgrading = []string{"upgrade.yaml", "site.yaml"}

func TestBothPlaybooksUpgradeEveryDistributionAlike(t *testing.T) {
	for _, playbook := range upgrading {
		for _, distribution := range []string{"k3s", "rke2", "kubeadm"} {
			f := &fleet{distribution: distribution, servers: 3, agents: 3, upgraded: []string{"a2"}}
			f.want(t, playbook, "", snapshot, "s1"+serverTurn, "s2"+serverTurn, "s3"+serverTurn, "a1"+agentTurn, "a3"+agentTurn, cilium).WantOK()
			f.want(t, playbook, "", cilium).WantOK()
		}
	}
}

func TestSerialCountsTheAgentsThatAreDue(t *testing.T) {
	steps := regexp.MustCompile(`:[^|\n]*`)
	for vars, want := range map[string]string{
		"serial=3":           "a1| a3| a4\na5",
		"serial=50%":         "a1| a3\na4| a5",
		`{"serial": [1, 2]}`: "a1\na3| a4\na5",
	} {
		for _, playbook := range upgrading {
			log, outcome := (&fleet{distribution: "k3s", servers: 1, agents: 5, upgraded: []string{"s1", "a2"}}).run(t, playbook, vars)
			if got := steps.ReplaceAllString(strings.TrimSuffix(log, "\n"+cilium), ""); got != want {
				t.Errorf("%s %s: got\n%s\n%s", playbook, vars, log, outcome)
			}
		}
	}
}

func TestWhatCanBeLeftOut(t *testing.T) {
	lone := func() *fleet { return &fleet{distribution: "k3s", servers: 1, agents: 1} }
	lone().want(t, "upgrade.yaml", "upgrade_snapshot=false", "s1: upgrade server_wait", "a1"+agentTurn, cilium).WantOK()
	lone().want(t, "upgrade.yaml", "drain_when=never", snapshot, "s1: upgrade server_wait", "a1: upgrade", cilium).WantOK()
	lone().want(t, "upgrade.yaml", "drain_when=false").WantFailed("drain_when must be needed, always or never")
}

func TestAFailureStopsTheRolloutAndTheNextRunFinishesIt(t *testing.T) {
	for _, playbook := range upgrading {
		f := &fleet{distribution: "k3s", servers: 3, agents: 4, failing: "s1:etcd_snapshot"}
		f.want(t, playbook, "", snapshot).WantFailed()
		f.failing = "s1:server_wait"
		f.want(t, playbook, "", snapshot, "s1: drain upgrade server_wait").WantFailed("plays not started", "Agents in batches")
		f.failing = "s2:upgrade"
		f.want(t, playbook, "", "s2: etcd_snapshot", "s1: server_wait uncordon", "s2: drain upgrade").WantFailed("not attempted: s3")
		f.failing = "a2:upgrade"
		f.want(t, playbook, "serial=2", "s2: etcd_snapshot", "s2"+serverTurn, "s3"+serverTurn, "a1"+agentTurn+" | a2: drain upgrade").WantFailed("not attempted: a3, a4")
		f.failing = ""
		f.want(t, playbook, "", "a2"+agentTurn, "a3"+agentTurn, "a4"+agentTurn, cilium).WantOK()
	}
}

func TestANodeThatWasLeftCordonedGoesFirst(t *testing.T) {
	for _, playbook := range upgrading {
		f := &fleet{distribution: "k3s", servers: 1, agents: 2, upgraded: []string{"s1", "a2"}, cordoned: []string{"a2"}}
		f.want(t, playbook, "", "a2: uncordon", "a1"+agentTurn, cilium).WantOK()
	}
}

func TestRebootsTakeTurns(t *testing.T) {
	const server, agent = ": drain reboot server_wait uncordon", ": drain reboot uncordon"
	f := &fleet{servers: 2, agents: 3, failing: "a2:reboot"}
	f.want(t, "reboot.yaml", "serial=2", "s1"+server, "s2"+server, "a1"+agent+" | a2: drain reboot").WantFailed("not attempted: a3")
	f.failing = ""
	f.want(t, "reboot.yaml", "", "s1"+server, "s2"+server, "a2"+agent, "a1"+agent, "a3"+agent).WantOK()
}

func TestTheControllerTakesEveryTurn(t *testing.T) {
	const controller, handover = "upgrade_strategy=controller", "s1: upgrade_plan"
	f := &fleet{distribution: "rke2", servers: 3, agents: 2, failing: "s1:upgrade_plan"}
	f.want(t, "upgrade.yaml", controller, snapshot, handover).WantFailed()
	f.failing = ""
	f.want(t, "upgrade.yaml", controller+" upgrade_controller_wait=0", snapshot, handover).WantOK()
	if log := f.want(t, "upgrade.yaml", controller, snapshot, handover, cilium).WantOK().String(); strings.Contains(log, " a1 ") {
		t.Errorf("an agent took part:\n%s", log)
	}
}
