package quorum_test

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/runner/modules/cluster/internal/quorum"
	"example.com/runner/modules/internal/units"
	"example.com/runner/runner"
	"example.com/runner/runner/playtest"
)

func TestWritesGoOnThroughARestartWithoutSerial(t *testing.T) {
	c := newCluster(t, k3s, 3)
	done := make(chan struct{})
	var writer sync.WaitGroup
	writer.Go(func() {
		for writes := 0; ; writes++ {
			select {
			case <-done:
				t.Logf("%d writes", writes)
				return
			case <-time.After(100 * time.Millisecond):
			}
			if err := c.write(20*time.Second, c.members...); err != nil {
				t.Errorf("a write failed: %v", err)
			}
		}
	})
	o := c.Run(play("all", c.task("restarted")))
	close(done)
	writer.Wait()
	if o.WantChanged(); strings.Contains(o.String(), "warn") {
		t.Errorf("want no warning:\n%s", o)
	}
	c.wantStops(t, 1, 1, 1)

	// A task without become is covered too: the guard reads the keys as root by itself.
	c.Run(playtest.Tasks("- {command: sudo systemctl restart --no-block k3s, disruptive: true}")).WantChanged()
	c.wantStops(t, 2, 2, 2)
}

func TestAMemberThatIsStillStartingIsWaitedFor(t *testing.T) {
	c := newCluster(t, k3s, 3)
	c.members[2].Run(t, `mkdir /etc/systemd/system/k3s.service.d; printf '[Service]\nExecStartPre=sleep 4\n' >/etc/systemd/system/k3s.service.d/slow.conf
		systemctl daemon-reload; systemctl stop k3s; systemctl start --no-block k3s`)
	c.Check(play("node1", "reboot:")).WantChanged()
}

func TestAMemberThatStillVotesOnItsWayDownCountsAsDown(t *testing.T) {
	c := newCluster(t, k3s, 3)
	c.members[2].Run(t, `mkdir /etc/systemd/system/k3s.service.d; printf '[Service]\nExecStop=sleep infinity\nTimeoutStopSec=infinity\n' >/etc/systemd/system/k3s.service.d/slow.conf
		systemctl daemon-reload; systemctl stop --no-block k3s`)
	c.mustWrite(t, c.members[2])
	c.Options.Guard = quorum.New(false).WithPatience(0)
	c.Check(play("node1", "reboot:")).WantFailed("etcd would lose its quorum without node1", "node3 is shutting down")
}

func TestWithOneMemberDownTheOthersAreLeftAlone(t *testing.T) {
	c := newCluster(t, rke2, 3)
	c.Run(play("node3", c.task("stopped"))).WantChanged()
	before := c.lab.Fingerprint(t)
	const refusal = "etcd would lose its quorum without node1: it needs 2 of 3 members, and node3 is down"
	for _, task := range []string{"reboot:", c.task("restarted"), "service: {name: rke2-server.service, state: stopped}", "{command: touch /etc/touched, disruptive: true, failed_when: false}"} {
		c.Run(play("node1", task)).WantFailed(refusal, "--allow-quorum-loss")
	}
	c.Check(play("node1", "reboot:")).WantFailed(refusal)
	c.Run(play("node1", "systemd: {name: systemd-journald, state: restarted}")).WantChanged()
	c.wantStops(t, 0, 0)
	before.WantUnchanged(t)

	c.Run(play("node3", c.task("restarted")) + play("node1", "reboot:")).WantChanged()
	c.wantStops(t, 1, 0, 1)
}

func TestOnlyAsManyStopAsEtcdCanSpareUnlessOverridden(t *testing.T) {
	c := newCluster(t, kubeadm, 3)
	if o := c.Run(play("all", c.task("stopped"))).WantFailed("etcd would lose its quorum"); o.Changed() != 1 {
		t.Fatalf("want one stop:\n%s", o)
	}
	c.mustWrite(t, c.members...)
	c.Options.Guard = quorum.New(true).WithPatience(0)
	if o := c.Run(play("all", c.task("stopped"))).WantChanged("going on, as quorum loss is allowed"); o.Changed() != 2 {
		t.Fatalf("want two stops:\n%s", o)
	}
	// With all down, the first cannot be healthy until the second is up, and must not hold it back.
	c.Options.Guard = quorum.New(false).WithPatience(0)
	c.Run(play("node1,node2", `{shell: 'systemctl start kubelet; timeout 120 sh -c "until curl -fsk --cert `+kubeadm.etcd[1]+` --key `+kubeadm.etcd[2]+
		` https://{{ ansible_host }}:2382/health; do sleep 0.2; done"', disruptive: true}`)).WantChanged()
	c.mustWrite(t, c.members...)
}

func TestAnUnguardedPlanCoversOneTask(t *testing.T) {
	c := newCluster(t, k3s, 3)
	c.members[2].Run(t, "systemctl stop k3s")
	c.Options.Guard = quorum.New(false).WithPatience(0)
	c.Options.Modules = append(c.Options.Modules, runner.NewModule("restore", "Stops a server.", func(ctx context.Context, h runner.Reader, _ struct{}) (runner.Plan, error) {
		return runner.Plan{Changes: []runner.Change{units.Stop("k3s")}, Unguarded: true}, nil
	}))
	if o := c.Check(play("node1", "restore:", "reboot:")).WantFailed("etcd would lose its quorum"); o.Changed() != 1 {
		t.Errorf("want the restore alone to pass:\n%s", o)
	}
	c.Run(play("node1,node2", "restore:")).WantChanged()
	for _, h := range c.members {
		h.Run(t, "! systemctl is-active k3s")
	}
}

func TestAfterOneFailsToRecoverNoOtherIsTouched(t *testing.T) {
	c := newCluster(t, k3s, 3)
	for _, h := range c.members {
		c.unready.Store(h.Address, true)
	}
	c.Options.ExtraVars = []string{"server_recovery_timeout=8"}
	c.Run(play("all", c.task("restarted"))).WantFailed("to be a healthy server again", "did not come back from its turn, so no other server is touched")
	if stops := c.stops(t, c.members...); stops[0]+stops[1]+stops[2] != 1 {
		t.Errorf("the members went down %v times, want one in all", stops)
	}
}

func TestAMemberThatIsCutOffCountsAsDown(t *testing.T) {
	c := newCluster(t, k3s, 3)
	node1, node2, node3 := c.members[0], c.members[1], c.members[2]
	// A firewall before the client port hides nothing: the member is asked over its own connection.
	node2.Run(t, `iptables -A INPUT -p tcp --dport 2379 -s "$1" -j REJECT`, node1.Address)
	c.Check(play("node1", "reboot:")).WantChanged()

	node3.Run(t, "iptables -A INPUT -p tcp --dport 2380 -j REJECT --reject-with tcp-reset; iptables -A OUTPUT -p tcp --dport 2380 -j REJECT --reject-with tcp-reset")
	c.mustWrite(t, node1)
	c.Options.Guard = quorum.New(false).WithPatience(0)
	c.Check(play("node1", "reboot:")).WantFailed("etcd would lose its quorum without node1", "and node3 ")
	c.Check(play("node3", "reboot:")).WantChanged()
}

func TestTwoServersTakeTurnsAndStateTheOutage(t *testing.T) {
	c := newCluster(t, k3s, 2)
	c.Run(play("node1,node2", c.task("restarted"))).WantChanged("two servers cannot keep etcd's quorum: the API is down on both until node2 is back")
	c.wantStops(t, 1, 1)
	// A host that is no server needs neither sudo nor a turn.
	plain := c.newProject(t, c.lab.Inventory("pw", c.lab.Hosts[2]))
	plain.Run(playtest.Tasks("- {command: 'true', disruptive: true}")).WantChanged()
}

func TestDisruptingOneServerLocksThemAll(t *testing.T) {
	c := newCluster(t, k3s, 3)
	node1, node3 := c.members[0], c.members[2]
	// The inventory does not tell node3's address, so it must be read from the host.
	inventory := strings.Replace(c.lab.Inventory("ops"), "{ansible_host: "+node3.Address, "{ansible_ssh_host: "+node3.Address, 1)
	first := c.newProject(t, inventory)
	first.Options.Limit = "node1"
	var o playtest.Outcome
	var running sync.WaitGroup
	running.Go(func() {
		o = first.Run(play("all", "{shell: 'touch /run/holding; while [ -e /run/holding ]; do sleep 0.2; done', disruptive: true}"))
	})
	node1.Eventually(t, time.Minute, "test -e /run/holding")
	second := c.Run(play("node3", "command: 'true'"))
	node1.Run(t, "rm /run/holding")
	running.Wait()
	o.WantChanged()
	second.WantFailed("node3 is locked")
}
