package rke2

import (
	"strings"
	"testing"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/internal/testing/standin"
)

// The smallest cluster with a join, for every CI run.
func TestAServerAndAnAgent(t *testing.T) {
	l := lab.New(t, 2)
	server, agent := l.Hosts[0], l.Hosts[1]
	p := l.Init(t, l.ClusterInventory(1, standin.Vars(standin.Source(t, l, standin.RKE2, standin.RKE2Respin), standin.RKE2)+"cluster_name: lab\n"))
	play := func(t *testing.T, playbook string, flags ...string) lab.Outcome {
		t.Helper()
		return p.Run(t, append([]string{"play", playbook, "-i", "inventory.yaml"}, flags...)...)
	}
	wantNodes := func(t *testing.T, want string) {
		t.Helper()
		if got := standin.Kubectl(t, server, "get", "nodes", `--output=jsonpath={range .items[*]}{.metadata.name} `+
			`{.status.conditions[?(@.type=="Ready")].status}{.spec.unschedulable};{end}`); got != want {
			t.Fatalf("the Nodes are %q, want %q", got, want)
		}
	}

	p.Site(t, "-e", "cni=builtin cilium_kube_proxy_replacement=true").WantFailed("no Service would work")
	p.Site(t).WantChanged()
	wantNodes(t, "node1 True;node2 True;")
	p.Site(t).WantUnchanged()

	t.Run("flags that leave out a safeguard are refused", func(t *testing.T) {
		files, newer := l.Fingerprint(t, standin.Restless...), "version="+standin.RKE2Respin
		play(t, "upgrade.yaml", "-e", newer, "--start-at-task", "Install Kubernetes").WantFailed("without the preflight checks")
		play(t, "upgrade.yaml", "-e", newer, "--skip-tags", "registries").WantFailed("would leave out the whole install")
		play(t, "site.yaml", "-e", newer, "--skip-tags", "prepare,ports,extra-servers").WantFailed("without the snapshot")
		play(t, "reboot.yaml", "--skip-tags", "always").WantFailed("left the survey out")
		play(t, "reboot.yaml", "--start-at-task", "Reboot the host").WantFailed("left the survey out")
		play(t, "restore.yaml", "--tags", "servers").WantFailed("without the restore itself")
		files.WantUnchanged(t)
	})

	t.Run("pruning spares the operator's snapshots", func(t *testing.T) {
		const folder = "/var/lib/rancher/rke2/server/db/snapshots"
		server.Run(t, `mkdir -p "$1"; cd "$1"; touch backup-node1-1000000000 backup-weekly-node1-1000000000 scheduled-node1-1000000000`, folder)
		play(t, "backup.yaml").WantChanged()
		play(t, "backup.yaml").WantChanged("delete " + folder + "/backup-node1-")
		got := server.Run(t, `cd "$1"; touch scheduled-node1-1000000001 scheduled-x-node1-1000000001
			systemctl start runner-etcd-snapshot.service; ls | sed -E 's/-1[1-9][0-9]{8}$/-new/' | LC_ALL=C sort | paste -sd' '`, folder)
		want := "backup-node1-1000000000 backup-node1-new backup-weekly-node1-1000000000 " +
			"scheduled-node1-1000000000 scheduled-node1-new scheduled-x-node1-1000000001"
		if got != want {
			t.Errorf("the snapshots are %s, want %s", got, want)
		}
	})

	// A list of controllers without memory stands in for a Raspberry Pi's kernel. The reboot takes it away.
	t.Run("a member is drained before it reboots for the memory cgroup", func(t *testing.T) {
		agent.Write(t, "/boot/firmware/cmdline.txt", "root=/dev/sda2\n")
		agent.Run(t, "mount -o remount,rw /sys/fs/cgroup; echo cpu pids >/sys/fs/cgroup/cgroup.controllers")
		output := p.Site(t, "--tags", "prepare", "-e", "prepare_reboot_members=true").WantChanged("uncordon node node2").Output
		if drain := strings.Index(output, "drain node node2"); drain < 0 || drain > strings.Index(output, "Reboot the host") {
			t.Errorf("want a drain, and then the reboot:\n%s", output)
		}
		agent.Run(t, "! grep -sx 'cpu pids' /sys/fs/cgroup/cgroup.controllers")
		wantNodes(t, "node1 True;node2 True;")
	})

	t.Run("a node is removed only under a name that the cluster knows", func(t *testing.T) {
		p.Write(t, "host_vars/node2.yaml", "node_name: worker")
		play(t, "remove-node.yaml", "-e", "node=node2 confirm=lab").WantFailed("the host node2 is the Node node2, not worker")
		p.Write(t, "host_vars/node2.yaml", "{node_name: worker, ansible_port: 9}")
		play(t, "remove-node.yaml", "-e", "node=node2 confirm=lab").WantFailed("knows this host's address as node2")
		p.Write(t, "host_vars/node2.yaml", "{}")
		play(t, "remove-node.yaml", "-e", "node=node2 confirm=lab").WantChanged("uninstall rke2")
		wantNodes(t, "node1 True;")
		play(t, "remove-node.yaml", "-e", "node=node2 confirm=lab").WantUnchanged()
	})
}
