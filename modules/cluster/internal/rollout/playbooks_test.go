package rollout_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"example.com/runner/playbooks"
)

const (
	snapshot   = "s1: etcd_snapshot"
	cilium     = "s1: cilium_install"
	agentTurn  = ": begin drain upgrade uncordon end"
	serverTurn = ": begin drain upgrade server_wait uncordon end"
	loneTurn   = "s1: begin upgrade server_wait end"
)

var upgrading = []string{"upgrade.yaml", "site.yaml"}

func TestBothPlaybooksUpgradeEveryDistributionAlike(t *testing.T) {
	for _, playbook := range upgrading {
		for _, distribution := range []string{"k3s", "rke2", "kubeadm"} {
			f := newFleet(t, distribution, 3, 3, "a2")
			f.want(playbook, "", snapshot, "s1"+serverTurn, "s2"+serverTurn, "s3"+serverTurn, "a1"+agentTurn, "a3"+agentTurn, cilium).WantOK()
			f.want(playbook, "", cilium).WantOK()
		}
	}
}

func TestServersWithoutEtcdGoLast(t *testing.T) {
	for _, playbook := range upgrading {
		f := newFleet(t, "k3s", 3, 1, "a1")
		f.Write("host_vars/s2.yaml", "server_role: control-plane")
		f.want(playbook, "", snapshot, "s1"+serverTurn, "s3"+serverTurn, "s2"+serverTurn, cilium).WantOK()
	}
}

func TestNewAgentsJoinAtOnceAndOneThatFailsStopsNoOther(t *testing.T) {
	f := newFleet(t, "k3s", 1, 4, "s1")
	f.versions["a2"], f.versions["a3"], f.versions["a4"], f.failing = "", "", "", "a2:join"
	f.want("upgrade.yaml", "", "a2: FAILED | a3: FAILED | a4: FAILED").WantFailed("has not joined the cluster")
	f.want("site.yaml", "", "a2: FAILED | a3: join | a4: join", "a1"+agentTurn, cilium).WantFailed()
}

func TestSerialCountsTheAgentsThatAreDue(t *testing.T) {
	steps := regexp.MustCompile(`:[^|\n]*`)
	for serial, want := range map[string]string{"3": "a1| a3| a4\na5", "50%": "a1| a3\na4| a5", "[1, 2]": "a1\na3| a4\na5"} {
		for _, playbook := range upgrading {
			f := newFleet(t, "k3s", 1, 5, "s1", "a2")
			f.Write("group_vars/agents.yaml", "serial: "+serial)
			log, outcome := f.run(playbook, "")
			if got := steps.ReplaceAllString(strings.TrimSuffix(log, "\n"+cilium), ""); got != want {
				t.Errorf("%s with serial %s: got\n%s\n%s", playbook, serial, log, outcome)
			}
		}
	}
}

func TestWhatCanBeLeftOut(t *testing.T) {
	lone := func() *fleet { return newFleet(t, "k3s", 1, 1) }
	lone().want("upgrade.yaml", "upgrade_snapshot=false", loneTurn, "a1"+agentTurn, cilium).WantOK()
	lone().want("upgrade.yaml", "drain_when=never", snapshot, loneTurn, "a1: begin upgrade end", cilium).WantOK()
	lone().want("upgrade.yaml", "drain_when=false", "a1: FAILED | s1: FAILED").WantFailed("drain_when", "needed")
}

func TestNoFlagLeavesOutASafeguard(t *testing.T) {
	f := newFleet(t, "k3s", 2, 1)
	for _, c := range []struct{ playbook, startAt, skip, want string }{
		{"upgrade.yaml", "Install Kubernetes", "", "without the preflight checks"},
		{"site.yaml", "See what the installer would do", "", "without the preflight checks"},
		{"site.yaml", "", "always", "without the preflight checks"},
		{"site.yaml", "", "preflight", "without the preflight checks"},
		{"site.yaml", "", "extra-servers", "without the snapshot"},
		{"upgrade.yaml", "", "controller", "without the snapshot"},
		{"reboot.yaml", "Reboot the host", "", "left the survey out"},
		{"reboot.yaml", "", "always", "left the survey out"},
		{"rotate-certs.yaml", "", "always", "left the survey out"},
	} {
		f.Options.StartAtTask, f.Options.SkipTags = c.startAt, strings.Fields(c.skip)
		log, outcome := f.run(c.playbook, "")
		if outcome.WantFailed(c.want); regexp.MustCompile(`: [a-z]`).MatchString(log) {
			t.Errorf("%+v did some work:\n%s", c, log)
		}
	}
}

func TestAnEditedRoleCannotUpgradeBehindTheSurveysBack(t *testing.T) {
	f := newFleet(t, "k3s", 1, 1, "s1", "a1")
	f.Write("roles/k3s/tasks/main.yaml", "- k3s_install: {version: v1.35.0}")
	f.want("site.yaml", "", "s1: FAILED").WantFailed("the survey found no upgrade")
}

func TestAFailureStopsTheRolloutAndTheNextRunFinishesIt(t *testing.T) {
	for _, playbook := range upgrading {
		f := newFleet(t, "k3s", 3, 4)
		f.failing = "s1:etcd_snapshot"
		f.want(playbook, "", "s1: FAILED").WantFailed()
		f.failing = "s1:server_wait"
		f.want(playbook, "", snapshot, "s1: begin drain upgrade FAILED").WantFailed("plays not started", "Agents")
		f.failing = "s2:upgrade"
		f.want(playbook, "", snapshot, "s1: begin server_wait uncordon end", "s2: begin drain FAILED").WantFailed("not attempted: s3")
		f.failing = "a2:upgrade"
		f.want(playbook, "serial=2", snapshot, "s2: begin upgrade server_wait uncordon end", "s3"+serverTurn, "a1"+agentTurn+" | a2: begin drain FAILED").
			WantFailed("not attempted: a3, a4")
		f.failing = "a3:upgrade"
		f.want(playbook, "serial=2", "a2: begin upgrade uncordon end", "a3: begin drain FAILED").WantFailed("not attempted: a4")
		f.failing = ""
		f.want(playbook, "", "a3: begin upgrade uncordon end", "a4"+agentTurn, cilium).WantOK()
	}
}

func TestTheCordonOfAnEarlierReleaseIsAnUnfinishedTurn(t *testing.T) {
	const cordon = `{"metadata": {"annotations": {"runner/cordoned-by": "format=1 run=abc"}}, "spec": {"unschedulable": true}}`
	for _, playbook := range upgrading {
		f := newFleet(t, "k3s", 1, 2, "a2")
		f.patch("a2", cordon)
		f.want(playbook, "", snapshot, "a2: begin uncordon end", loneTurn, "a1"+agentTurn, cilium).WantOK()

		// This one cannot be upgraded before the server is.
		f = newFleet(t, "k3s", 1, 2)
		f.patch("a2", cordon)
		f.want(playbook, "", snapshot, loneTurn, "a2: begin upgrade uncordon end", "a1"+agentTurn, cilium).WantOK()
	}
}

func TestRebootsAndRenewalsTakeTurns(t *testing.T) {
	const server, agent = ": begin drain reboot server_wait uncordon end", ": begin drain reboot uncordon end"
	f := newFleet(t, "k3s", 2, 3)
	f.failing = "a2:reboot"
	f.want("reboot.yaml", "serial=2", "s1"+server, "s2"+server, "a1"+agent+" | a2: begin drain FAILED").WantFailed("not attempted: a3")
	f.failing = ""
	f.Options.Limit = "a1"
	f.want("reboot.yaml", "", "a1"+agent).WantOK("have an unfinished turn, and are not in this run: a2")
	f.Options.Limit = ""
	f.want("reboot.yaml", "", "a2: begin reboot uncordon end", "a3"+agent).WantOK("this continues the rollout", "s1, s2, a1 had a turn", "agent 3 of 3: a3")
	f.want("reboot.yaml", "", "s1"+server, "s2"+server, "a1"+agent, "a2"+agent, "a3"+agent).WantOK()
	f.want("rotate-certs.yaml", "", "s1: begin renew server_wait end", "s2: begin renew server_wait end", "a1: begin renew end", "a3: begin renew end").WantOK()
}

func (f *fleet) addHooks() {
	for _, hook := range []string{"before_drain.yaml", "after_drain.yml", "before_uncordon.yaml", "after_uncordon.yaml"} {
		f.Write("hooks/"+hook, "- command: "+strings.TrimSuffix(hook, filepath.Ext(hook)))
	}
}

func TestAFailedHookStopsEveryRunUntilItPasses(t *testing.T) {
	const turn = ": begin before_drain after_drain before_uncordon"
	f := newFleet(t, "k3s", 1, 2, "s1")
	f.addHooks()
	f.failing = "a1:after_uncordon"
	f.want("upgrade.yaml", "drain_when=never", "a1: begin before_drain after_drain upgrade before_uncordon FAILED").WantFailed("not attempted: a2")
	f.want("site.yaml", "", "a1"+turn+" FAILED").WantFailed()
	f.want("rotate-certs.yaml", "", "a1: begin before_drain after_drain renew before_uncordon FAILED").WantFailed()
	f.failing = ""
	f.want("site.yaml", "", "a1"+turn+" after_uncordon end", "a2: begin before_drain drain after_drain upgrade before_uncordon uncordon after_uncordon end", cilium).WantOK()
	f.want("site.yaml", "", cilium).WantOK()
}

func TestTheInventorysHookWinsAndABrokenOneIsFoundFirst(t *testing.T) {
	f := newFleet(t, "k3s", 1, 1)
	f.addHooks()
	f.Write("playbooks/hooks/before_drain.yaml", "- command: hidden")
	f.Write("playbooks/hooks/after_uncordon.yaml", "- command: beside")
	if err := os.Remove(filepath.Join(f.Dir, "hooks/after_uncordon.yaml")); err != nil {
		t.Fatal(err)
	}
	text, err := fs.ReadFile(playbooks.Files, "reboot.yaml")
	if err != nil {
		t.Fatal(err)
	}
	f.Write("playbooks/reboot.yaml", string(text))
	f.Options.Limit = "a1"
	const playbook = "- import_playbook: playbooks/reboot.yaml"
	f.want(playbook, "", "a1: begin before_drain drain after_drain reboot before_uncordon uncordon beside end").WantOK()
	f.Write("hooks/before_uncordon.yaml", "- comand: check")
	f.want(playbook, "").WantFailed("hooks/before_uncordon.yaml:1:3")
}

func TestAUsersPlaybookTakesTurnsWithoutASurvey(t *testing.T) {
	const own = `- hosts: agents
  serial: 1
  gather_facts: false
  tasks:
    - import_role: {name: turn, tasks_from: begin}
    - command: patch
    - import_role: {name: turn, tasks_from: end}
`
	const turn = ": begin drain patch uncordon end"
	f := newFleet(t, "k3s", 1, 2, "s1", "a1", "a2")
	f.want(own+own, "", "a1"+turn, "a2"+turn, "a1"+turn, "a2"+turn).WantOK()
	f.failing = "a2:patch"
	f.want(own, "", "a1"+turn, "a2: begin drain FAILED").WantFailed()
	f.failing = ""
	f.want(own, "", "a1: FAILED").WantFailed("these nodes have an unfinished turn: a2", "--limit")
	f.want(strings.Replace(own, "serial: 1", "serial: 2", 1), "turn_work=restart", "a1: begin patch end | a2: begin patch uncordon end").WantOK()

	// What another playbook's survey found in the same run says nothing of this work.
	text, err := fs.ReadFile(playbooks.Files, "site.yaml")
	if err != nil {
		t.Fatal(err)
	}
	f.want(string(text)+own, "", cilium, "a1"+turn, "a2"+turn).WantOK()
}

func TestTheControllerTakesEveryTurn(t *testing.T) {
	const controller, handover = "upgrade_strategy=controller", "s1: upgrade_plan"
	f := newFleet(t, "rke2", 3, 2)
	f.failing = "s1:upgrade_plan"
	f.want("upgrade.yaml", controller, snapshot, "s1: FAILED").WantFailed()
	f.failing = "waiting"
	f.want("upgrade.yaml", controller, snapshot, handover).WantOK()
	f.failing = ""
	if log := f.want("upgrade.yaml", controller, snapshot, handover, cilium).WantOK().String(); strings.Contains(log, " a1 ") {
		t.Errorf("an agent took part:\n%s", log)
	}
}
